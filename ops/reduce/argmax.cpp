#include "ops/kit/op.hpp"
#include "ops/reduce/shared/arg_extreme.hpp"

namespace pullback {

Var argmax(Var x, const ArgExtremeOptions& options) {
  return apply_op("argmax", {x}, ops::arg_extreme_attrs(options));
}

namespace ops::argmax_op {

OpDef define() {
  return arg_extreme(
      {.name = "argmax",
       .summary = "Where the maximum lies along the axis, or in the flattened x. NaN wins."},
      kernels::Reduction::max);
}

}  // namespace ops::argmax_op
}  // namespace pullback
