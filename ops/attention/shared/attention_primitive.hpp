// The inputs and attributes that `attend` shares with its gradient and with their tiled forms.
#pragma once

#include "kernels/attention/attention.hpp"
#include "ops/kit/infinity.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

namespace attention_input {
enum : std::uint8_t { query, key, value, bias, visible, dy };
}

inline constexpr double hidden_score = -infinity;

/// Scores become where(visible, scores, fill) + bias, and then -infinity beyond the causal limit.
struct Masking {
  Var bias, visible;
  double fill = hidden_score;
  std::optional<Dim> causal_offset;
  kernels::Clearing clearing = kernels::Clearing::none;
};

/// The op `attend`. The operands have the same axes before the heads. The scale may be absent, and
/// so may the factors of the weights, which have the shape of the scores.
Var attend(Var query, Var key, Var value, const Attr& scale, const Masking& masking,
           Var factors = {});

/// Completes a definition with the attributes of `attend`, and with its inputs around its own.
OpDef attention_primitive(OpDef op);

/// The last input of such an op.
Var factors_of(const Node& op);

/// The factors by which a dropout node would multiply a tensor of that type.
Var dropout_factors(Graph& graph, const Type& type, Var key, const Attrs& attrs);
/// Whether the node is what that gives.
bool is_dropout_of_ones(const Node& node);

/// The vmap rule of an op on query, key and value, whose next two inputs broadcast to the scores.
Results map_attention(const Batching& op);
Masking masking_of_primitive(const Node& op);
Samples attend_samples(Sampler& make);

/// A matrix counts as one head.
Dim heads_of(Var x);

/// Checks the ranks, features, positions and heads of the first three inputs.
void check_attention_operands(const Node& op);

/// Checks all inputs of `attend`, and gives the shape of its result.
Shape attended_shape(const Node& op);
bool has_empty_operand(const Node& op);

}  // namespace pullback::ops
