#include "ops/attention/shared/attention_weights.hpp"

#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::ops {
namespace {

Var with_heads_and_rows(Var x, const Dim& heads, const Dim& rows) {
  return reshape(x, with_extent(with_extent(x.shape(), x.rank() - 3, heads), x.rank() - 2, rows));
}

// [queries, keys].
Var causal_mask(Var scores, const Dim& offset) {
  Graph& graph = scores.graph();
  const Var latest = range(graph, scores.dim(-2)) + from_dim(graph, offset);
  return range(graph, scores.dim(-1)) <= unsqueeze(latest, -1);
}

}  // namespace

Var scaled_scores(const Node& op, Var x) {
  if (op.has("scale")) return x * op.number("scale");
  return x * rsqrt(from_dim(op.graph(), max(op.input().dim(-1), 1), x.dtype()));
}

Var stacked_heads(Var x, Var shared) {
  const Dim heads = heads_of(shared);
  if (heads_of(x) == heads) return x;
  return with_heads_and_rows(x, heads, heads_of(x) / max(heads, 1) * x.dim(-2));
}

Var by_shared_heads(Var a, Var b, const MatmulOptions& options) {
  const Var product = matmul(stacked_heads(a, b), b, options);
  return heads_of(a) == heads_of(b) ? product
                                    : with_heads_and_rows(product, heads_of(a), a.dim(-2));
}

Var AttentionWeights::unless_blind(Var x) const {
  return sees_any.exists() ? where(sees_any, x, 0) : x;
}

AttentionWeights masked_softmax(Var scores, const Masking& masking) {
  Var seen = masking.visible;
  if (seen.exists()) scores = where(seen, scores, masking.fill);
  if (masking.bias.exists()) scores = scores + masking.bias;
  if (masking.causal_offset) {
    const Var earlier = causal_mask(scores, *masking.causal_offset);
    scores = where(earlier, scores, hidden_score);
    seen = seen.exists() ? logical_and(seen, earlier) : earlier;
  }
  const auto any_key = [](Var x) {
    return x.rank() == 0 ? x : any(x, {.axes = -1, .keepdims = true});
  };
  // A cleared query gets even weights in place of 0 / 0, so that its gradient is no NaN.
  const auto softmax_where = [&](Var kept) { return softmax(where(kept, scores, 0)); };
  if (masking.clearing == kernels::Clearing::nan) {
    const Var kept = logical_not(any_key(is_nan(softmax(scores))));
    return {where(kept, softmax_where(kept), 0)};
  }
  if (masking.clearing == kernels::Clearing::none || !seen.exists()) return {softmax(scores)};
  const Var sees_any = any_key(seen);
  return {softmax_where(sees_any), sees_any};
}

Var with_factors(const Node& op, Var x) { return factors_of(op).exists() ? x * factors_of(op) : x; }

AttentionWeights attention_weights(const Node& op) {
  const Var scores = by_shared_heads(scaled_scores(op, op.input(attention_input::query)),
                                     op.input(attention_input::key), {.transpose_b = true});
  return masked_softmax(scores, masking_of_primitive(op));
}

}  // namespace pullback::ops
