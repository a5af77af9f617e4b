#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var atan2(const Operand& y, const Operand& x) { return apply_op("atan2", {y, x}); }

namespace ops::atan2_op {
namespace {

// Dividing by the radius twice, rather than by its square, cannot overflow. The origin gets 0.
Gradients vjp(const Backward& op) {
  const Var y = op.input(0);
  const Var x = op.input(1);
  const Var length = hypot(y, x);
  const Var radius = where(equal(length, 0), 1, length);
  const Var scale = op.grad() / radius;
  return {scale * (x / radius), -scale * (y / radius)};
}

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).atan2; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "atan2",
      .summary = "The angle of the point (x, y), between -pi and pi.",
      .inputs = {{"y"}, {"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return binary_samples(make); },
  });
}

}  // namespace ops::atan2_op
}  // namespace pullback
