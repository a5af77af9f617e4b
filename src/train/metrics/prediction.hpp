// What the op that computes a loss tells about the model.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

struct Prediction {
  enum class Kind : std::uint8_t { unknown, classes, numbers };
  Kind kind = Kind::unknown;
  /// As a ClassTally takes them, with logits as the scores, or as an ErrorTally does.
  Var predicted, wanted;
};

/// Builds it in the graph of the loss.
Prediction prediction_behind(Var loss);

/// What a batch weighs in a mean over batches, as a float64 scalar: its rows, or what the loss
/// divides by if it leaves out or weighs some labels.
Var batch_weight(Var loss, const std::vector<Var>& inputs);

}  // namespace pullback
