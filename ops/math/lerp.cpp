#include "ops/kit/op.hpp"

namespace pullback {

Var lerp(const Operand& a, const Operand& b, const Operand& weight) {
  return apply_op("lerp", {a, b, weight});
}

namespace ops::lerp_op {
namespace {

Results expand(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Var weight = op.input(2);
  const Var span = b - a;
  return {where(weight < 0.5, a + weight * span, b - (1 - weight) * span)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 5}), make.floats({5}), make.floats({3, 1}, 0, 1)}},
      {{make.floats({}), make.floats({}), make.floats({})}},
      {{make.floats({0}), make.floats({0}), make.floats({})}},
      {{make.floats({2}), make.floats({2}), make.floats({3})}, {}, "do not broadcast"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "lerp",
      .summary = "a + weight * (b - a), exact at the weights 0 and 1.",
      .inputs = {{"a"}, {"b"}, {"weight"}},
      .domain = Domain::floating,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::lerp_op
}  // namespace pullback
