#include "train/metrics/curves.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pullback {

void CalibrationTally::add(double probability, bool has_happened) {
  if (!(probability >= 0 && probability <= 1)) sums_.clear();
  if (sums_.empty()) return;
  const double end = std::ceil(probability * static_cast<double>(sums_.size()));
  CalibrationBin& bin = sums_[static_cast<std::size_t>(std::max(end, 1.0)) - 1];
  ++bin.count;
  bin.probability += probability;
  bin.frequency += has_happened ? 1 : 0;
}

std::vector<CalibrationBin> CalibrationTally::curve() const {
  std::vector<CalibrationBin> bins;
  for (const auto& [count, probability, frequency] : sums_) {
    const auto rows = static_cast<double>(count);
    if (count > 0) bins.push_back({count, probability / rows, frequency / rows});
  }
  return bins;
}

std::vector<RocPoint> roc_curve(std::span<const double> positives,
                                std::span<const double> negatives) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto all_positives = static_cast<double>(positives.size());
  const auto all_negatives = static_cast<double>(negatives.size());
  const auto top = [](std::span<const double> rest) {
    return rest.empty() ? -infinity : rest.back();
  };
  const auto take = [](std::span<const double>& rest, double threshold) {
    std::int64_t count = 0;
    for (; !rest.empty() && rest.back() == threshold; ++count) rest = rest.first(rest.size() - 1);
    return count;
  };
  std::vector<RocPoint> curve = {{infinity, 0, 0}};
  for (std::int64_t last_up = 0, last_right = 0; !positives.empty() || !negatives.empty();) {
    const double threshold = std::max(top(positives), top(negatives));
    const std::int64_t up = take(positives, threshold), right = take(negatives, threshold);
    if (curve.size() > 1 && up * last_right == right * last_up) curve.pop_back();
    curve.push_back({threshold,
                     (all_negatives - static_cast<double>(negatives.size())) / all_negatives,
                     (all_positives - static_cast<double>(positives.size())) / all_positives});
    last_up = up;
    last_right = right;
  }
  return curve;
}

}  // namespace pullback
