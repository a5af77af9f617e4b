// Losses. A prediction and its target have the same shape: they never broadcast. To weight
// examples, multiply a loss whose reduction is `none`.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// What becomes of the elements of a loss. The mean of no elements is 0.
enum class LossReduction : std::uint8_t { none, sum, mean };

/// Options of `mse_loss`, `l1_loss` and `hinge_loss`.
struct LossOptions {
  LossReduction reduction = LossReduction::mean;
};

/// (prediction - target)^2.
Var mse_loss(Var prediction, Var target, const LossOptions& options = {});

/// |prediction - target|.
Var l1_loss(Var prediction, Var target, const LossOptions& options = {});
/// max(0, 1 - prediction) where the target is positive, else max(0, 1 + prediction). So the targets
/// may be -1 and 1, or 0 and 1.
Var hinge_loss(Var prediction, Var target, const LossOptions& options = {});

/// Options of `huber_loss`.
struct HuberLossOptions {
  LossReduction reduction = LossReduction::mean;
  double delta = 1;
};

/// error^2 / 2 up to |error| = delta, and delta * (|error| - delta / 2) beyond.
Var huber_loss(Var prediction, Var target, const HuberLossOptions& options = {});

/// Options of `poisson_loss`.
struct PoissonLossOptions {
  LossReduction reduction = LossReduction::mean;
  /// The prediction is the logarithm of the rate.
  bool log_input = true;
  /// Adds Stirling's approximation of log(target!).
  bool full = false;
  /// Added to a rate before its logarithm is taken.
  double epsilon = 1e-8;
};

/// rate - target * log(rate).
Var poisson_loss(Var prediction, Var target, const PoissonLossOptions& options = {});

/// Options of `cosine_loss`.
struct CosineLossOptions {
  LossReduction reduction = LossReduction::mean;
  std::int64_t axis = -1;
  double epsilon = 1e-8;
};

/// 1 - cosine_similarity(prediction, target).
Var cosine_loss(Var prediction, Var target, const CosineLossOptions& options = {});

/// Options of `kl_div_loss`.
struct KlDivLossOptions {
  /// The mean is over all elements. For the mean over rows, divide the sum by their number.
  LossReduction reduction = LossReduction::mean;
  /// The target is given as logarithms too.
  bool log_target = false;
};

/// target * (log(target) - log_prediction), and 0 where the target is 0.
Var kl_div_loss(Var log_prediction, Var target, const KlDivLossOptions& options = {});

/// Options of `log_loss`.
struct LogLossOptions {
  LossReduction reduction = LossReduction::mean;
  /// Added to a probability before its logarithm is taken.
  double epsilon = 1e-7;
};

/// -target * log(p) - (1 - target) * log(1 - p). Given logits, `sigmoid_cross_entropy` is more
/// accurate.
Var log_loss(Var probabilities, Var target, const LogLossOptions& options = {});

/// Options of `sigmoid_cross_entropy`.
struct SigmoidCrossEntropyOptions {
  /// The mean divides by the number of elements, whatever their weights.
  LossReduction reduction = LossReduction::mean;
  /// Factors of the whole loss, and of its positive term. They broadcast to the logits.
  Var weights = {};
  Var positive_weights = {};
  /// Moves the targets this share of the way to 1/2.
  double label_smoothing = 0;
};

/// The binary cross-entropy of sigmoid(logits) against targets from 0 to 1.
Var sigmoid_cross_entropy(Var logits, Var target, const SigmoidCrossEntropyOptions& options = {});

/// Options of `nll_loss`.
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

/// Options of `softmax_cross_entropy`.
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

/// Options of `ctc_loss`.
struct CtcLossOptions {
  /// The mean is over the batch, of each loss divided by its number of labels, as in PyTorch.
  LossReduction reduction = LossReduction::mean;
  /// For each sequence, how many frames and how many labels count; by default all. The rest may
  /// hold anything.
  Var input_lengths = {};
  Var label_lengths = {};
  /// The class that stands for no label.
  std::int64_t blank = 0;
  /// Labels that cannot fit their frames cost 0 instead of infinity. They never have a gradient.
  bool zero_infinity = false;
};

/// Connectionist temporal classification: -log of the total probability of all ways in which
/// softmax(logits), [frames, batch, classes], spells the labels, [batch, length]. Log-probabilities
/// serve as logits.
Var ctc_loss(Var logits, Var labels, const CtcLossOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
