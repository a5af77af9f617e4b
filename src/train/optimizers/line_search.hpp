// A step length that meets the strong Wolfe conditions.
#pragma once

#include <functional>
#include <vector>

namespace pullback {

/// The function at a distance along a direction.
struct LinePoint {
  double distance;
  double value;
  /// The derivative by the distance.
  double slope;
  std::vector<double> gradient;
};

/// Searches from `start`, whose slope is negative, beginning at the distance `guess`. It gives up
/// after 25 tries, or among distances that are within `resolution`, and returns the lowest point,
/// which may be `start`. Where the value is not finite, it steps back.
LinePoint search_line(const std::function<LinePoint(double distance)>& at, const LinePoint& start,
                      double guess, double resolution);

}  // namespace pullback
