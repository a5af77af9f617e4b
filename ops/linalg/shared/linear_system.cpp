#include "ops/linalg/shared/linear_system.hpp"

#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops {
namespace {

// The same system with a matrix for b, which is a vector.
Results with_column(const Node& op) {
  return {from_system_matrix(op, reapply(op, {op.input(0), as_column(op.input(1))})[0])};
}

Results lower_system(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Var x = op.output();
  if (b.rank() == 1) return with_column(op);
  if (batch_and(a) == batch_and(b)) return {};
  const Dim& n = a.dim(-1);
  if (a.rank() == 2) {
    // One matrix serves the whole batch, so it is factorised once and the batch is more columns.
    const Var by_row = move_axes(b, -2, 0);
    const Var wide = reshape(by_row, {n, element_count(batch_and(b, {b.dim(-1)}))});
    return {move_axes(reshape(reapply(op, {a, wide})[0], by_row.shape()), 0, -2)};
  }
  return reapply(op, {broadcast_to(a, batch_and(x, {n, n})), broadcast_to(b, x.shape())});
}

}  // namespace

Type solution_type(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  require_min_rank(b, "b", 1);
  const bool is_vector = b.rank() == 1;
  std::optional<Shape> shape = broadcast_shapes(batch_and(a), is_vector ? Shape() : batch_and(b));
  const Dim& rows = b.dim(is_vector ? 0 : -2);
  if (differ(a.dim(-2), rows)) {
    fail(
        "a is {} and b is {}: {} equations meet {} right-hand rows. For a batch of vectors, give b "
        "a last axis of 1.",
        a, b, a.dim(-2), rows);
  }
  if (!shape) fail("the batch axes of {} and {} do not broadcast.", a, b);
  shape->push_back(a.dim(-1));
  if (!is_vector) shape->push_back(b.dim(-1));
  return {a.dtype(), *shape};
}

Var as_system_matrix(const Node& op, Var operand) {
  return op.input(1).rank() == 1 ? as_column(operand) : operand;
}

Var from_system_matrix(const Node& op, Var matrix) {
  return op.input(1).rank() == 1 ? squeeze(matrix, -1) : matrix;
}

OpDef square_system(OpDef op) {
  op.inputs = {{"a"}, {"b"}};
  op.domain = Domain::floating;
  op.axes = {.carried = Carried::leading, .broadcasts = true};
  op.infer = [](const Inference& node) -> Types {
    square_order(node.input());
    return {solution_type(node)};
  };
  op.vmap = [](const Batching& node) {
    return node.input(1).rank() == 1 ? node.map(with_column(node)) : Results();
  };
  op.lower = lower_system;
  return op;
}

Samples system_samples(Sampler& make) {
  const auto a = [&](const Ints& shape) { return dominant_matrices(make, shape); };
  return {
      {{a({3, 3}), make.floats({3, 2})}},
      {{a({2, 3, 3}), make.floats({3})}},
      {{a({3, 3}), make.floats({2, 3, 2})}},
      {{a({2, 1, 2, 2}), make.floats({3, 2, 1})}},
      {{a({0, 0}), make.floats({0, 2})}},
      {{a({3, 3}), make.floats({2, 3})}, {}, "3 equations meet 2"},
      {{a({2, 2, 2}), make.floats({3, 2, 2})}, {}, "do not broadcast"},
  };
}

}  // namespace pullback::ops
