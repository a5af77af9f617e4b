#include "ops/kit/op.hpp"
#include "ops/math/shared/rounding.hpp"

namespace pullback {

Var trunc(Var x) { return apply_op("trunc", {x}); }

namespace ops::trunc_op {

OpDef define() {
  return rounding({.name = "trunc", .summary = "x without its fraction."},
                  &kernels::ArithmeticLoops::trunc);
}

}  // namespace ops::trunc_op
}  // namespace pullback
