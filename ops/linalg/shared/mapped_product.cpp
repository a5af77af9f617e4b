#include "ops/linalg/shared/mapped_product.hpp"

#include <algorithm>

#include "ops/kit/mapped_axes.hpp"
#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops {
namespace {

bool is_transposed_side(const Node& op, std::size_t side) {
  return op.input(side).rank() > 1 && op.flag(side == 0 ? "transpose_a" : "transpose_b");
}

// The shape of a side as it is stored, with a vector as a row of a or a column of b.
Shape matrices_shape(const Node& op, std::size_t side) {
  Shape shape = op.input(side).shape();
  if (shape.size() == 1) shape.insert(side == 0 ? shape.begin() : shape.end(), 1);
  return shape;
}

// One side is shared, so the examples of the other are more rows. For a mapped b, those are the
// rows of the transposed product b' a', whose shared side is then read like any weights.
Var with_more_rows(const Batching& op, std::size_t side) {
  const Var shared = op.input(1 - side);
  Var rows = op.examples(side);
  const bool is_vector = op.input(side).rank() == 1;
  if (is_vector) rows = as_row(rows);
  if (!is_vector && is_transposed_side(op, side) == (side == 0)) rows = transposed(rows);
  const MatmulOptions options = {.transpose_b = is_transposed_side(op, 1 - side) == (side == 0),
                                 .bias = op.input(2)};
  const Shape example = subshape(rows.shape(), 1, rows.rank());
  Shape shape = subshape(example, 0, rows.rank() - 2);
  Var product;
  if (shared.rank() <= 2) {
    product =
        matmul(reshape(rows, {op.count() * element_count(shape), rows.dim(-1)}), shared, options);
    shape.push_back(shared.rank() == 1 ? 1 : product.dim(-1));
    product = reshape(product, stack_shape(op, shape));
  } else {
    product = matmul(join_examples(rows, {rows.rank() - 3}), shared, options);
    const std::int64_t axis = product.rank() - 2;
    product = split_examples(product, {axis}, op.count(),
                             with_extent(product.shape(), axis, rows.dim(-2)));
  }
  return side == 0 || is_vector || shared.rank() == 1 ? product : transposed(product);
}

// An outer product, or one of a few terms, is too little work for a call of a kernel.
bool is_better_elementwise(const Batching& op) {
  constexpr std::int64_t many_examples = 16, few_terms = 256;
  const Dim depth = matrices_shape(op, 0).end()[is_transposed_side(op, 0) ? -2 : -1];
  return is_floating(op.output().dtype()) && size_of(op.output().dtype()) >= 4 &&
         (depth == 1 ||
          (is_less(op.count(), many_examples) != Truth::yes && is_less(depth, 9) == Truth::yes &&
           is_less(element_count(op.output().shape()) * depth, few_terms + 1) == Truth::yes));
}

Var elementwise_product(const Node& op) {
  const auto matrices = [&](std::size_t side) {
    const Var x = reshape(op.input(side), matrices_shape(op, side));
    return is_transposed_side(op, side) ? transposed(x) : x;
  };
  const Var a = matrices(0);
  return reshape(sum(unsqueeze(a, -1) * unsqueeze(matrices(1), -3), -2), op.output().shape());
}

Var batched_product(const Batching& op) {
  const std::size_t rank = std::max(matrices_shape(op, 0).size(), matrices_shape(op, 1).size());
  const auto matrices = [&](std::size_t side) {
    Shape shape = matrices_shape(op, side);
    shape.insert(shape.begin(), rank - shape.size(), 1);
    return reshape(op.examples(side), stack_shape(op, shape));
  };
  const Var a = matrices(0);
  return matmul(a, matrices(1), {is_transposed_side(op, 0), is_transposed_side(op, 1)});
}

}  // namespace

Results map_product(const Batching& op) {
  const Var bias = op.input(2);
  if (bias.exists() && (op.is_mapped(1) || op.is_mapped(2))) {
    const Var product = reapply(op, {op.input(0), op.input(1)})[0];
    return op.map({product + (op.input(1).rank() == 1 ? reshape(bias, Shape()) : bias)});
  }
  const bool has_shared_side = !op.is_mapped(0) || !op.is_mapped(1);
  if (!has_shared_side && is_better_elementwise(op)) return op.map({elementwise_product(op)});
  const Var product =
      has_shared_side ? with_more_rows(op, op.is_mapped(0) ? 0 : 1) : batched_product(op);
  const Shape shape = stack_shape(op, op.output().shape());
  return {product.shape() == shape ? product : reshape(product, shape)};
}

}  // namespace pullback::ops
