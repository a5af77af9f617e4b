// Attention, and the encoding of positions for it.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `scaled_dot_product_attention`.
struct AttentionOptions {
  /// Broadcasts to the scores, [..., heads, queries, keys]. If bool, true lets a query see a key;
  /// else it is added to the scores, and -infinity hides a key. A query that sees none gives zeros.
  /// Attention that a plan recognises in other ops keeps their result for a query that sees no key.
  Var mask = {};
  /// Query i sees only the keys up to i + causal_offset, besides what the mask allows. With cached
  /// keys, the offset is their number.
  bool is_causal = false;
  Dim causal_offset = 0;
  /// The factor of the scores; by default 1 / sqrt(features).
  std::optional<double> scale = {};
  /// Limits the scaled scores, to softcap * tanh(score / softcap).
  std::optional<double> softcap = {};
  /// The `rate` and `training` of a dropout on the attention weights.
  double dropout = 0;
  bool training = false;
};

/// softmax(scale * query key') value, from [..., heads, queries, features], [..., shared heads,
/// keys, features] and [..., shared heads, keys, value features]. Adjacent heads share one of key
/// and value if those have fewer. The axes before the heads broadcast; matrices have neither.
Var scaled_dot_product_attention(Var query, Var key, Var value,
                                 const AttentionOptions& options = {});

/// The results of attention that also gives its weights.
struct AttentionResult {
  Var output;
  /// [..., heads, queries, keys], after any dropout. They take memory, which the output alone
  /// spares.
  Var weights;
};

/// The same with its weights. As a node it has the attribute `with_weights`.
AttentionResult scaled_dot_product_attention_with_weights(Var query, Var key, Var value,
                                                          const AttentionOptions& options = {});

/// The operands of a `linear` layer. The bias may be none.
struct Projection {
  Var weight;
  Var bias = {};
};

/// The four projections of `multi_head_attention`.
struct MultiHeadAttentionWeights {
  Projection query, key, value, output;
};

/// Options of `multi_head_attention`.
struct MultiHeadAttentionOptions {
  std::int64_t heads = 1;
  /// The heads of key and value: a divisor of `heads`, and by default the same.
  std::optional<std::int64_t> shared_heads = {};
  AttentionOptions attention = {};
};

/// Projects sequences [..., length, features], cuts the features into heads, lets each attend,
/// joins them and projects the result.
Var multi_head_attention(Var query, Var key, Var value, const MultiHeadAttentionWeights& weights,
                         const MultiHeadAttentionOptions& options = {});
/// The same with the weights of each head.
AttentionResult multi_head_attention_with_weights(Var query, Var key, Var value,
                                                  const MultiHeadAttentionWeights& weights,
                                                  const MultiHeadAttentionOptions& options = {});

/// Options of `rotary_embedding`.
struct RotaryEmbeddingOptions {
  /// Pair i is features 2i and 2i + 1, instead of i and i + pairs.
  bool interleaved = false;
};

/// Rotates pairs of features of x [..., features] by angles whose cosines and sines are
/// [..., pairs] and broadcast to x's other axes. Features beyond the pairs pass unchanged.
Var rotary_embedding(Var x, Var cos, Var sin, const RotaryEmbeddingOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
