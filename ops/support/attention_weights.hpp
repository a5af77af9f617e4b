// The mathematics of attention, written in plain ops, and what `attend` shares with its gradient.
#pragma once

#include <limits>

#include "graph/sample.hpp"
#include "kernels/attention/attention.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::ops {

namespace attention_input {
enum : std::uint8_t { query, key, value, bias, visible, dy };
}

/// Scores become where(visible, scores, fill) + bias, and then -infinity beyond the causal limit.
struct Masking {
  Var bias, visible;
  double fill = -std::numeric_limits<double>::infinity();
  std::optional<Dim> causal_offset;
  kernels::Clearing clearing = kernels::Clearing::none;
};

/// The op `attend`. The operands have the same axes before the heads. The scale may be absent.
Var attend(Var query, Var key, Var value, const Attr& scale, const Masking& masking);

/// Completes a definition with the inputs and attributes of `attend`.
OpDef attention_primitive(OpDef op);
Masking masking_of_primitive(const Node& op);
Samples attend_samples(Sampler& make);

/// Checks the ranks, features, positions and heads of the first three inputs.
void check_attention_operands(const Node& op);

/// Checks all inputs of `attend`, and gives the shape of its result.
Shape attended_shape(const Node& op);
bool has_empty_operand(const Node& op);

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
/// The weights of a node of `attend` or its gradient.
AttentionWeights attention_weights(const Node& op);

}  // namespace pullback::ops
