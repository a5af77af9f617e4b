// Counting what a classifier gets right, batch by batch.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pullback/train/evaluation.hpp"
#include "train/metrics/curves.hpp"

namespace pullback {

class ClassTally {
 public:
  /// Without options, only labels and correct predictions are counted.
  explicit ClassTally(const std::optional<ClassificationOptions>& options);

  /// Scores [..., classes] in float32 or float64, and int64 labels that are in range or, to be left
  /// out, negative.
  void add(const Tensor& scores, const Tensor& labels);

  std::int64_t labels() const { return labels_; }
  std::int64_t correct() const { return correct_; }
  /// With options, after at least one label.
  ClassificationMetrics metrics() const;

 private:
  struct Counts {
    std::int64_t labels = 0, predictions = 0, hits = 0;
  };

  void expect_classes(std::int64_t classes);
  template <class T>
  void add_row(std::span<const T> scores, std::int64_t label);
  void add_roc(std::int64_t positive_class, ClassMetrics& metrics) const;

  std::optional<ClassificationOptions> options_;
  std::int64_t labels_ = 0, correct_ = 0, in_top_k_ = 0;
  std::vector<Counts> classes_;
  /// Empty if it is left out.
  std::vector<std::int64_t> confusion_;
  /// With curves: that of the predictions, and then one for each class.
  std::vector<CalibrationTally> calibration_;
  /// Every row, until there are too many.
  bool keeps_scores_ = true;
  std::vector<double> kept_scores_;
  std::vector<std::int64_t> kept_labels_;
};

}  // namespace pullback
