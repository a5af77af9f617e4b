#include "ops/kit/op.hpp"

namespace pullback {

Var clip(Var x, const Operand& low, const Operand& high) {
  return apply_op("clip", {x, low, high});
}

namespace ops::clip_op {
namespace {

Var raised(const Node& op) {
  return op.input(1).exists() ? maximum(op.input(), op.input(1)) : op.input();
}

// A bound takes the gradient only where it changes the value.
Gradients vjp(const Backward& op) {
  Gradients gradients = {op.grad(), Var(), Var()};
  const auto hand_over = [&](std::size_t bound, Var is_active) {
    gradients[bound] = where(is_active, gradients[0], 0);
    gradients[0] = where(is_active, 0, gradients[0]);
  };
  if (op.input(2).exists()) hand_over(2, raised(op) > op.input(2));
  if (op.input(1).exists()) hand_over(1, op.input() < op.input(1));
  return gradients;
}

Results expand(const Node& op) {
  return {op.input(2).exists() ? minimum(raised(op), op.input(2)) : raised(op)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 7}), make.floats({}, -1, 0), make.floats({}, 0, 1)}},
      {{make.floats({3, 1}), make.floats({4}), make.floats({3, 4})}},
      {{make.floats({5}), make.floats({})}},
      {{make.floats({5}), std::nullopt, make.floats({})}},
      {{make.floats({})}},
      {{make.floats({0}), make.floats({}), make.floats({})}},
      {{make.integers({7}, -9, 9), make.integers({}, -3, 0), make.integers({}, 0, 3)}},
      {{make.floats({2}), make.floats({3})}, {}, "do not broadcast"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "clip",
      .summary = "x limited to the bounds that are given; high wins if they cross.",
      .inputs = {{"x"},
                 {"low", Role::value, Arity::optional},
                 {"high", Role::value, Arity::optional}},
      .domain = Domain::numeric,
      .traits = {.elementwise = true},
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::clip_op
}  // namespace pullback
