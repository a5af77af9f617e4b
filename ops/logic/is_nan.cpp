#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var is_nan(Var x) { return apply_op("is_nan", {x}); }

namespace ops::is_nan_op {
namespace {

Results expand(const Node& op) { return {not_equal(op.input(), op.input())}; }

}  // namespace

OpDef define() {
  return {
      .name = "is_nan",
      .summary = "Whether x is NaN.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = nonfinite_samples,
  };
}

}  // namespace ops::is_nan_op
}  // namespace pullback
