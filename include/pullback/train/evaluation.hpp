// How good a model is. The figures are defined as in scikit-learn.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pullback/graph.hpp"
#include "pullback/train/data.hpp"
#include "pullback/train/loss.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `classification_metrics`.
struct ClassificationOptions {
  std::int64_t top_k = 5;
  /// ROC AUC keeps every score, and the confusion matrix a count for each pair of classes. Either
  /// is left out if that would be more numbers than this.
  std::int64_t max_elements = std::int64_t{1} << 24;
  /// Adds the calibration curves, of that many bins, and the ROC curves.
  bool curves = false;
  std::int64_t bins = 10;
};

/// What happens if the scores from `threshold` on count as predictions of a class.
struct RocPoint {
  double threshold;
  double false_positive_rate, true_positive_rate;
};

/// Predictions of nearly the same probability: how many, their mean, and how often they came true.
struct CalibrationBin {
  std::int64_t count = 0;
  double probability = 0;
  double frequency = 0;
};

/// One class against all the others. A ratio of 0 to 0 is 0.
struct ClassMetrics {
  /// The number of labels of this class.
  std::int64_t support = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  /// None if all labels or none are of this class, or if a score is NaN.
  std::optional<double> roc_auc;
  /// With `curves` and an area: the corners of the curve, from (0, 0) to (1, 1).
  std::vector<RocPoint> roc = {};
  /// With `curves`, if the scores are probabilities: the bins that are not empty.
  std::vector<CalibrationBin> calibration = {};
};

/// How well scores predict classes.
struct ClassificationMetrics {
  /// The fraction of labels whose score is the largest, or among the `top_k` largest. Of equal
  /// scores, the earlier class comes first.
  double accuracy = 0;
  double top_k_accuracy = 0;
  /// Means over the classes that occur as a label or as a prediction.
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  /// The mean over the classes that have one.
  std::optional<double> roc_auc;
  std::vector<ClassMetrics> classes;
  /// int64[classes, classes]: how often each label, a row, got each prediction, a column.
  std::optional<Tensor> confusion;
  /// The calibration of each row's largest score, and the mean distance of its rows' frequency from
  /// their probability, which is the expected calibration error.
  std::vector<CalibrationBin> calibration;
  std::optional<double> calibration_error;
};

/// From scores [..., classes], such as probabilities, and class numbers [...].
ClassificationMetrics classification_metrics(const Tensor& scores, const Tensor& labels,
                                             const ClassificationOptions& options = {});

/// How far predictions are from their targets: the mean squared and absolute errors, and R squared.
struct RegressionMetrics {
  double mse = 0;
  double mae = 0;
  /// The mean of the outputs' coefficients of determination. An output whose target is constant
  /// has 1 if it is exact, and else 0.
  double r2 = 0;
};

/// From two tensors of one shape. With several axes, the last one lists the outputs.
RegressionMetrics regression_metrics(const Tensor& predictions, const Tensor& targets);

/// Options of `evaluate`.
struct EvaluateOptions {
  /// 0 means the model's own if that is fixed, and 32 otherwise.
  std::int64_t batch_size = 0;
  /// 0 uses every processor, within a container's quota.
  int threads = 0;
  ClassificationOptions classification = {};
};

/// The op that computes the loss tells what the model predicts, and so which figures there are.
struct Evaluation {
  /// The loss of all rows as one batch: their total if it is a sum, and else their mean.
  double loss = 0;
  /// For a cross-entropy, binary or not, or a negative log-likelihood.
  std::optional<double> accuracy;
  std::optional<ClassificationMetrics> classification;
  /// For a squared, absolute or Huber error.
  std::optional<RegressionMetrics> regression;
  /// For `Loss::next_token`, in place of `classification`: e to the loss.
  std::optional<double> perplexity;
};

/// Runs the model in inference mode over all of the data, and leaves its state as it was.
Evaluation evaluate(const Graph& model, const Loss& loss, const Dataset& data,
                    const EvaluateOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
