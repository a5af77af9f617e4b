#include "ops/kit/elementwise.hpp"
#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var is_finite(Var x) { return apply_op("is_finite", {x}); }

namespace ops::is_finite_op {
namespace {

Results expand(const Node& op) { return {abs(op.input()) < infinity}; }

}  // namespace

OpDef define() {
  return {
      .name = "is_finite",
      .summary = "Whether x is neither infinite nor NaN.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = nonfinite_samples,
  };
}

}  // namespace ops::is_finite_op
}  // namespace pullback
