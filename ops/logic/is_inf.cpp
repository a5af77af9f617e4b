#include "ops/kit/elementwise.hpp"
#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var is_inf(Var x) { return apply_op("is_inf", {x}); }

namespace ops::is_inf_op {
namespace {

Results expand(const Node& op) { return {equal(abs(op.input()), infinity)}; }

}  // namespace

OpDef define() {
  return {
      .name = "is_inf",
      .summary = "Whether x is infinite, of either sign.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = nonfinite_samples,
  };
}

}  // namespace ops::is_inf_op
}  // namespace pullback
