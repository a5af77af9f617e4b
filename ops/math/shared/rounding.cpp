#include "ops/math/shared/rounding.hpp"

#include <functional>

namespace pullback::ops {

OpDef rounding(OpDef op, Loop kernels::ArithmeticLoops::* simd) {
  op.inputs = {{"x"}};
  op.domain = Domain::numeric;
  op.no_gradient = "it is piecewise constant";
  op.loop = [simd](const Node& node) { return arithmetic_loop(node, simd, std::identity()); };
  op.samples = signed_samples;
  return elementwise(std::move(op), [](const Shape& x) -> std::optional<Dim> { return x[0]; });
}

}  // namespace pullback::ops
