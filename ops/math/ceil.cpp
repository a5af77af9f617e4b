#include "ops/kit/op.hpp"
#include "ops/math/shared/rounding.hpp"

namespace pullback {

Var ceil(Var x) { return apply_op("ceil", {x}); }

namespace ops::ceil_op {

OpDef define() {
  return rounding({.name = "ceil", .summary = "The smallest integer that is not below x."},
                  &kernels::ArithmeticLoops::ceil);
}

}  // namespace ops::ceil_op
}  // namespace pullback
