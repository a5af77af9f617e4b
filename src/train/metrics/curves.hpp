// Calibration and ROC curves.
#pragma once

#include <span>
#include <vector>

#include "pullback/train/evaluation.hpp"

namespace pullback {

/// Sorts predicted probabilities into bins of equal width, each of which includes its upper end.
class CalibrationTally {
 public:
  explicit CalibrationTally(std::int64_t bins) : sums_(bins) {}

  void add(double probability, bool has_happened);
  /// The bins that are not empty. There are none if a number was no probability.
  std::vector<CalibrationBin> curve() const;

 private:
  std::vector<CalibrationBin> sums_;
};

/// The corners of the curve, from the ascending scores of the rows of a class and of the others.
std::vector<RocPoint> roc_curve(std::span<const double> positives,
                                std::span<const double> negatives);

}  // namespace pullback
