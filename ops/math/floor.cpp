#include "ops/kit/op.hpp"
#include "ops/math/shared/rounding.hpp"

namespace pullback {

Var floor(Var x) { return apply_op("floor", {x}); }

namespace ops::floor_op {

OpDef define() {
  return rounding({.name = "floor", .summary = "The largest integer that is not above x."},
                  &kernels::ArithmeticLoops::floor);
}

}  // namespace ops::floor_op
}  // namespace pullback
