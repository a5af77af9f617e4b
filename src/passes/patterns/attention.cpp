#include <cmath>

#include "graph/op_names.hpp"
#include "ops/attention/shared/attention_primitive.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"
#include "passes/patterns/patterns.hpp"

namespace pullback::ops {
namespace {

// Empty attention runs as its expansion, which must stay one.
bool is_matrix_product(const Node& op) {
  return op.is(op::matmul) && !op.input(2).exists() && op.input(0).rank() > 1 &&
         op.input(1).rank() > 1 && !has_empty_operand(op);
}

// x without the literal factors that were applied to it, even before it was reshaped or permuted.
// An extreme factor stays, since it may be what keeps the products in range.
Scaled without_factors(Var x, int depth = 8) {
  if (depth == 0) return {x, 1};
  const std::optional<Scaled> scaled = as_scaled(x);
  if (scaled && std::abs(std::log2(std::abs(scaled->factor))) <= 12) {
    const Scaled inner = without_factors(scaled->operand, depth - 1);
    return {inner.operand, inner.factor * scaled->factor};
  }
  const Node op = x.producer();
  if (!(op.is(op::reshape) || op.is(op::permute)) || op.inputs().size() > 1) return {x, 1};
  const Scaled inner = without_factors(op.input(), depth - 1);
  return {inner.operand == op.input() ? x : reapply(op, {inner.operand})[0], inner.factor};
}

struct Scores {
  Node product;
  double scale = 1;
  Masking masking;
  // Whether `masking.visible` says which keys are hidden.
  bool is_inverted = false;
};

// where(visible, scale * query key', fill), in which all but the product may be missing.
std::optional<Scores> selected_scores(Var x) {
  Scores scores;
  if (const Node select = x.producer(); select.is(op::where)) {
    scores.is_inverted = literal_of(select.input(1)).has_value();
    const std::optional<double> fill = literal_of(select.input(scores.is_inverted ? 1 : 2));
    if (!fill) return {};
    scores.masking.visible = select.input();
    scores.masking.fill = *fill;
    x = select.input(scores.is_inverted ? 2 : 1);
  }
  const Scaled products = without_factors(x);
  scores.product = products.operand.producer();
  scores.scale = products.factor;
  return is_matrix_product(scores.product) ? std::optional(scores) : std::nullopt;
}

// The same, with or without a bias added.
std::optional<Scores> masked_scores(Var x) {
  const Node sum = x.producer();
  if (!sum.is(op::add)) return selected_scores(x);
  for (const std::size_t side : {0U, 1U}) {
    std::optional<Scores> scores = selected_scores(sum.input(side));
    if (!scores) continue;
    scores->masking.bias = sum.input(1 - side);
    return scores;
  }
  return {};
}

// p, for where(is_nan(p), 0, p); else none.
Var before_clearing(Var weights) {
  const Node select = weights.producer();
  if (!select.is(op::where) || literal_of(select.input(1)) != 0) return {};
  const Node test = select.input().producer();
  const Var p = select.input(2);
  return test.is(op::is_nan) && test.input() == p && p.shape() == weights.shape() ? p : Var();
}

// A factor of a product as [batch, rows, features]. Symbols that turn out equal cost nothing, and a
// broadcast is only a stride to the kernel.
Var as_heads(Var x, bool transposed, Shape batch, const Dim& rows) {
  if (transposed) x = swap_axes(x, -1, -2);
  batch.insert(batch.end(), {rows, x.dim(-1)});
  return x.shape() == batch ? x : broadcast_to(x, batch);
}

}  // namespace

Results recognize_attention(const Rewrite& op) {
  if (!is_matrix_product(op) || op.flag("transpose_a") || !op.is_only_use(0)) return {};
  Var weights = op.input();
  const Node dropping = weights.producer();
  if (dropping.is(op::dropout)) weights = dropping.input();
  const Var uncleared = before_clearing(weights);
  const Node softmax = (uncleared.exists() ? uncleared : weights).producer();
  if (!softmax.is(op::softmax) || softmax.axis() != weights.rank() - 1) return {};
  std::optional<Scores> scores = masked_scores(softmax.input());
  if (!scores) return {};

  Masking& masking = scores->masking;
  if (uncleared.exists()) masking.clearing = kernels::Clearing::nan;
  if (scores->is_inverted) masking.visible = logical_not(masking.visible);
  const Node product = scores->product;
  const Scaled query = without_factors(product.input(0));
  const Scaled key = without_factors(product.input(1));
  const Shape batch = subshape(op.output().shape(), 0, op.output().rank() - 2);
  const Dim keys = op.input(1).dim(op.flag("transpose_b") ? -1 : -2);
  Var factors;
  if (dropping.is(op::dropout) && dropping.number("rate") != 0) {
    if (subshape(weights.shape(), 0, weights.rank() - 2) != batch) return {};
    factors = dropout_factors(op.graph(), like(weights), dropping.input(1), dropping.attrs());
  }
  return {attend(as_heads(query.operand, product.flag("transpose_a"), batch, weights.dim(-2)),
                 as_heads(key.operand, !product.flag("transpose_b"), batch, weights.dim(-1)),
                 as_heads(op.input(1), op.flag("transpose_b"), batch, keys),
                 scores->scale * query.factor * key.factor, masking, factors)};
}

}  // namespace pullback::ops
