// Outputs that are probabilities already, which a loss must not squash again.
#pragma once

#include <optional>

#include "pullback/graph.hpp"

namespace pullback {

/// Where a model has its scores: its first floating-point output, which may come after a label, or
/// else its first.
std::size_t scores_position(const Graph& model);

/// What a softmax makes the probabilities of the classes from, and the axis that lists those.
struct ClassLogits {
  Var logits;
  std::int64_t axis;
};

/// Builds them for a model's output, in its shape. That may hold logits, probabilities or the
/// logarithms of probabilities.
ClassLogits class_logits(Var output);

/// Builds the argument of the sigmoid that computes `output`, in its shape. None without one.
Var logits_of_sigmoid(Var output);

/// Whether the ops show it to lie from 0 to 1 because of a softmax or a sigmoid, as a slice or a
/// mean of those does.
bool is_probability(Var output);

}  // namespace pullback
