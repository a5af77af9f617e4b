#include "ops/kit/op.hpp"

namespace pullback {

MomentsResult normalize_moments(const Operand& count, Var sum, Var sum_of_squares, Var shift) {
  const Results results =
      sum.graph().apply("normalize_moments", {count, sum, sum_of_squares, shift});
  return {results[0], results[1]};
}

namespace ops::normalize_moments_op {
namespace {

Results expand(const Node& op) {
  const Var count = op.input(0), shift = op.input(3);
  const Shape& shape = op.input(1).shape();
  require_shape(op.input(2), "sum_of_squares", shape);
  require_broadcasts_to(count, "count", shape);
  require_broadcasts_to(shift, "shift", shape);
  const Var offset = op.input(1) / count;
  return {shift.exists() ? offset + shift : offset, op.input(2) / count - square(offset)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({}, 3, 9), make.floats({2, 3}), make.floats({2, 3}, 5, 9)}},
      {{make.floats({3}, 3, 9), make.floats({3}), make.floats({3}, 5, 9), make.floats({})}},
      {{make.floats({}, 3, 9), make.floats({0}), make.floats({0})}},
      {{make.floats({}), make.floats({2}), make.floats({3})}, {}, "sum_of_squares"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "normalize_moments",
      .summary = "The mean and the variance, from the sums of x - shift and of its square.",
      .inputs = {{"count"}, {"sum"}, {"sum_of_squares"}, {"shift", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::normalize_moments_op
}  // namespace pullback
