// The mathematics of attention, written in plain ops.
#pragma once

#include "ops/attention/shared/attention_primitive.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::ops {

/// x times the node's `scale`, which by default follows from the features of its first input.
Var scaled_scores(const Node& op, Var x);

/// x with the heads of `shared`. The heads that share one of those become more rows of it.
Var stacked_heads(Var x, Var shared);

/// Each head of a times its shared head of b, which is not repeated.
Var by_shared_heads(Var a, Var b, const MatmulOptions& options = {});

struct AttentionWeights {
  /// x, with zeros for the queries that are cleared because they see no key.
  Var unless_blind(Var x) const;

  Var values;
  Var sees_any;
};

AttentionWeights masked_softmax(Var scores, const Masking& masking);
/// x times the factors of a node of `attend` or its gradient, if it has any.
Var with_factors(const Node& op, Var x);
/// The weights of a node of those, before the factors.
AttentionWeights attention_weights(const Node& op);

}  // namespace pullback::ops
