#include "ops/kit/op.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var linear(Var x, Var weight, Var bias) { return apply_op("linear", {x, weight, bias}); }

namespace ops::linear_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Var weight = op.input(1);
  require_min_rank(x, "x", 1);
  if (weight.rank() != 2 || differ(weight.dim(1), x.dim(-1))) {
    fail("weight is {}, but for x {} it must have shape [outputs, {}].", weight, x, x.dim(-1));
  }
  if (op.input(2).exists()) require_shape(op.input(2), "bias", {weight.dim(0)});
  return {matmul(x, weight, {.transpose_b = true, .bias = op.input(2)})};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5}), make.floats({4, 5}), make.floats({4})}},
      {{make.floats({5}), make.floats({3, 5})}},
      {{make.floats({0, 2}), make.floats({3, 2}), make.floats({3})}},
      {{make.floats({2, 5}), make.floats({5, 3})}, {}, "must have shape [outputs, 5]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "linear",
      .summary = "A dense layer: x times the transposed weight, plus the bias.",
      .inputs = {{"x"}, {"weight"}, {"bias", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .expand = expand,
      // As a matmul it can absorb the layers after it.
      .simplify = [](const Rewrite& op) { return expand(op); },
      .samples = samples,
  };
}

}  // namespace ops::linear_op
}  // namespace pullback
