// For vmap rules: stacks of examples, which have them along a first axis.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The shape of a stack of examples of this shape.
Shape stack_shape(const Batching& op, Shape example);

/// An input that broadcasts to `rank` axes, so that it does to a stack of such examples. It stays
/// as it is unless it is mapped.
Var broadcastable(const Batching& op, std::size_t input, std::int64_t rank);

/// An axis of one example, along which all can lie one after the other. If it has several `groups`,
/// they do so within each.
struct Seam {
  std::int64_t axis;
  Dim groups = 1;
};

/// A stack as one tensor with the rank of an example; and back, for examples of this shape.
Var join_examples(Var stack, const Seam& seam);
Var split_examples(Var joined, const Seam& seam, const Dim& count, const Shape& example);

}  // namespace pullback::ops
