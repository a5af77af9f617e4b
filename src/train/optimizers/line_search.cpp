// Algorithms 3.5 and 3.6 of Nocedal and Wright's Numerical Optimization, with cubic interpolation.
// The bounds on each new guess are PyTorch's, so that both take the same steps.
#include "train/optimizers/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace pullback {
namespace {

// The minimum of the cubic that has the values and slopes of a and b (their formula 3.59), within
// [least, most]. If it has none, the middle of those.
double cubic_minimum(const LinePoint& a, const LinePoint& b, double least, double most) {
  const double width = b.distance - a.distance;
  const double d1 = a.slope + b.slope - 3 * (b.value - a.value) / width;
  const double d2 = std::copysign(std::sqrt(d1 * d1 - a.slope * b.slope), width);
  const double minimum = b.distance - width * (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2);
  return std::isnan(minimum) ? (least + most) / 2 : std::clamp(minimum, least, most);
}

class LineSearch {
 public:
  LineSearch(const std::function<LinePoint(double)>& at, const LinePoint& start, double resolution)
      : at_(at), start_(start), resolution_(resolution) {}

  // Goes further until an interval must hold an acceptable point.
  LinePoint extend(double guess) {
    LinePoint last = start_;
    while (tries_left_-- > 0) {
      LinePoint next = at_(guess);
      if (!improves_on(last, next)) return narrow(std::move(last), std::move(next));
      if (is_flat(next)) return next;
      if (next.slope >= 0) return narrow(std::move(next), std::move(last));
      guess = cubic_minimum(last, next, guess + 0.01 * (guess - last.distance), 10 * guess);
      last = std::move(next);
    }
    return last;
  }

 private:
  bool improves_on(const LinePoint& best, const LinePoint& point) const {
    return std::isfinite(point.value) && std::isfinite(point.slope) && point.value < best.value &&
           point.value <= start_.value + 1e-4 * point.distance * start_.slope;
  }

  bool is_flat(const LinePoint& point) const {
    return std::abs(point.slope) <= -0.9 * start_.slope;
  }

  // `low` is the best point so far, and slopes down towards `high`.
  LinePoint narrow(LinePoint low, LinePoint high) {
    bool was_near_end = false;
    while (tries_left_-- > 0 && std::abs(high.distance - low.distance) >= resolution_) {
      const double least = std::min(low.distance, high.distance);
      const double most = std::max(low.distance, high.distance);
      const double margin = 0.1 * (most - least);
      double guess = cubic_minimum(low, high, least, most);
      // A guess near an end shrinks the interval little, so it is not allowed twice in a row.
      const double inside = std::clamp(guess, least + margin, most - margin);
      if (was_near_end || guess == least || guess == most) guess = inside;
      was_near_end = guess != inside;

      LinePoint next = at_(guess);
      if (!improves_on(low, next)) {
        high = std::move(next);
        continue;
      }
      if (is_flat(next)) return next;
      if (next.slope * (high.distance - low.distance) >= 0) high = std::move(low);
      low = std::move(next);
    }
    return low;
  }

  const std::function<LinePoint(double)>& at_;
  const LinePoint& start_;
  double resolution_;
  int tries_left_ = 25;
};

}  // namespace

LinePoint search_line(const std::function<LinePoint(double)>& at, const LinePoint& start,
                      double guess, double resolution) {
  return LineSearch(at, start, resolution).extend(guess);
}

}  // namespace pullback
