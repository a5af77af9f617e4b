#include "ops/kit/op.hpp"
#include "ops/math/shared/rounding.hpp"

namespace pullback {

Var round(Var x) { return apply_op("round", {x}); }

namespace ops::round_op {

OpDef define() {
  return rounding({.name = "round", .summary = "The nearest integer; ties go to the even one."},
                  &kernels::ArithmeticLoops::round);
}

}  // namespace ops::round_op
}  // namespace pullback
