#include "ops/kit/op.hpp"
#include "ops/reduce/shared/norm_clipping.hpp"

namespace pullback {

Var clip_by_average_norm(Var x, double max_norm, const Axes& axes) {
  return apply_op("clip_by_average_norm", {x}, {{"max_norm", max_norm}, {"axes", axes.list}});
}

namespace ops::clip_by_average_norm_op {

OpDef define() {
  return norm_clipping(
      {.name = "clip_by_average_norm",
       .summary = "x, scaled down where its Euclidean norm per element exceeds max_norm."},
      /*averages=*/true);
}

}  // namespace ops::clip_by_average_norm_op
}  // namespace pullback
