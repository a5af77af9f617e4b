#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var all(Var x, const ReduceOptions& options) {
  return apply_op("all", {x}, ops::reduction_attrs(options));
}

namespace ops::all_op {
namespace {

Results expand(const Node& op) { return {min(cast(op.input(), boolean), reduction_options(op))}; }

}  // namespace

OpDef define() {
  return {
      .name = "all",
      .summary = "Whether no element over the axes is 0.",
      .inputs = {{"x"}},
      .attrs = reduction_schema(),
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = truth_samples,
  };
}

}  // namespace ops::all_op
}  // namespace pullback
