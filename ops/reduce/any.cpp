#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var any(Var x, const ReduceOptions& options) {
  return apply_op("any", {x}, ops::reduction_attrs(options));
}

namespace ops::any_op {
namespace {

Results expand(const Node& op) { return {max(cast(op.input(), boolean), reduction_options(op))}; }

}  // namespace

OpDef define() {
  return {
      .name = "any",
      .summary = "Whether some element over the axes is not 0.",
      .inputs = {{"x"}},
      .attrs = reduction_schema(),
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = truth_samples,
  };
}

}  // namespace ops::any_op
}  // namespace pullback
