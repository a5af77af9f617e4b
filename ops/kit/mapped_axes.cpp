#include "ops/kit/mapped_axes.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

// The shape with its groups as an axis of their own, if there are several.
Shape with_groups_apart(Shape shape, const Seam& seam) {
  if (seam.groups == 1) return shape;
  shape[seam.axis] = shape[seam.axis] / seam.groups;
  shape.insert(shape.begin() + seam.axis, seam.groups);
  return shape;
}

std::int64_t place_of_examples(const Seam& seam) { return seam.axis + (seam.groups == 1 ? 0 : 1); }

}  // namespace

Shape stack_shape(const Batching& op, Shape example) {
  example.insert(example.begin(), op.count());
  return example;
}

Var broadcastable(const Batching& op, std::size_t input, std::int64_t rank) {
  if (!op.is_mapped(input)) return op.input(input);
  Shape shape = op.input(input).shape();
  shape.insert(shape.begin(), rank - std::ssize(shape), 1);
  return reshape(op.examples(input), stack_shape(op, shape));
}

Var join_examples(Var stack, const Seam& seam) {
  const Shape example = subshape(stack.shape(), 1, stack.rank());
  Shape apart = with_groups_apart(example, seam);
  apart.insert(apart.begin(), stack.dim(0));
  return reshape(move_axes(reshape(stack, apart), 0, place_of_examples(seam)),
                 with_extent(example, seam.axis, stack.dim(0) * example[seam.axis]));
}

Var split_examples(Var joined, const Seam& seam, const Dim& count, const Shape& example) {
  Shape apart = with_groups_apart(example, seam);
  apart.insert(apart.begin() + place_of_examples(seam), count);
  Shape stack = example;
  stack.insert(stack.begin(), count);
  return reshape(move_axes(reshape(joined, apart), place_of_examples(seam), 0), stack);
}

}  // namespace pullback::ops
