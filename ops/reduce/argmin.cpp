#include "ops/kit/op.hpp"
#include "ops/reduce/shared/arg_extreme.hpp"

namespace pullback {

Var argmin(Var x, const ArgExtremeOptions& options) {
  return apply_op("argmin", {x}, ops::arg_extreme_attrs(options));
}

namespace ops::argmin_op {

OpDef define() {
  return arg_extreme(
      {.name = "argmin",
       .summary = "Where the minimum lies along the axis, or in the flattened x. NaN wins."},
      kernels::Reduction::min);
}

}  // namespace ops::argmin_op
}  // namespace pullback
