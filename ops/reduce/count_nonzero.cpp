#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var count_nonzero(Var x, const ReduceOptions& options) {
  return apply_op("count_nonzero", {x}, ops::reduction_attrs(options));
}

namespace ops::count_nonzero_op {
namespace {

Results expand(const Node& op) {
  return {sum(cast(cast(op.input(), boolean), int64), reduction_options(op))};
}

}  // namespace

OpDef define() {
  return {
      .name = "count_nonzero",
      .summary = "How many elements over the axes are not 0, as int64.",
      .inputs = {{"x"}},
      .attrs = reduction_schema(),
      .no_gradient = "its result is an integer",
      .expand = expand,
      .samples = truth_samples,
  };
}

}  // namespace ops::count_nonzero_op
}  // namespace pullback
