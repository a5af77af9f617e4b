// Losses. A prediction and its target have the same shape: they never broadcast. To weight
// examples, multiply a loss whose reduction is `none`.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// What becomes of the elements of a loss. The mean of no elements is 0.
enum class LossReduction : std::uint8_t { none, sum, mean };

struct LossOptions {
  LossReduction reduction = LossReduction::mean;
};

/// (prediction - target)^2.
Var mse_loss(Var prediction, Var target, const LossOptions& options = {});

struct NllLossOptions {
  /// The mean divides by the total weight of the labels that count.
  LossReduction reduction = LossReduction::mean;
  /// The class axis.
  std::int64_t axis = -1;
  /// One weight per class.
  Var weights = {};
  /// Rows with this label have no loss and no gradient, whatever they hold.
  std::optional<std::int64_t> ignore_index = {};
};

/// -log_probabilities[label]. The labels are integers, shaped as the first operand without its
/// class axis. A label that is out of range fails the run.
Var nll_loss(Var log_probabilities, Var labels, const NllLossOptions& options = {});

struct SoftmaxCrossEntropyOptions {
  /// The first four are as in NllLossOptions. For probabilities, the mean divides by the rows.
  LossReduction reduction = LossReduction::mean;
  std::int64_t axis = -1;
  Var weights = {};
  std::optional<std::int64_t> ignore_index = {};
  /// The share of each target that is spread evenly over all classes.
  double label_smoothing = 0;
};

/// The cross-entropy of softmax(logits) against integer labels, as for `nll_loss`, or against
/// floating-point probabilities of the logits' shape.
Var softmax_cross_entropy(Var logits, Var labels, const SoftmaxCrossEntropyOptions& options = {});

}  // namespace pullback
