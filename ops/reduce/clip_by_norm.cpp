#include "ops/kit/op.hpp"
#include "ops/reduce/shared/norm_clipping.hpp"

namespace pullback {

Var clip_by_norm(Var x, double max_norm, const Axes& axes) {
  return apply_op("clip_by_norm", {x}, {{"max_norm", max_norm}, {"axes", axes.list}});
}

namespace ops::clip_by_norm_op {

OpDef define() {
  return norm_clipping(
      {.name = "clip_by_norm",
       .summary = "x, scaled down where its Euclidean norm over the axes exceeds max_norm."},
      /*averages=*/false);
}

}  // namespace ops::clip_by_norm_op
}  // namespace pullback
