// Central differences, and telling a wrong gradient from a point that has none.
#include <algorithm>
#include <cmath>

#include "core/philox.hpp"
#include "gradcheck/problem.hpp"
#include "graph/axes.hpp"
#include "pullback/autodiff.hpp"

namespace pullback {
namespace {

Ints unravel(std::int64_t flat, const Ints& shape) {
  Ints index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; flat /= shape[axis])
    index[axis] = flat % shape[axis];
  return index;
}

// Checks the gradient of sum(weights * ys) for random weights.
class OrderCheck {
 public:
  OrderCheck(GradcheckProblem& problem, Holds& holds, int order, const GradcheckOptions& options)
      : problem_(problem),
        holds_(holds),
        options_(options),
        order_(order),
        interpreter_(problem.graph, {.threads = options.threads}) {
    std::vector<Var> xs, cotangents;
    for (std::size_t i = 0; i < problem.variables; ++i) xs.push_back(problem.point[i].input);
    holds_.rewind(true);
    for (const Tensor& y : interpreter_.run(problem.ys, problem.point)) {
      Tensor& weights = weights_.emplace_back(float64, y.shape());
      // Of either sign, and never so small that an element goes unseen.
      for (double& weight : weights.mutable_values<double>())
        weight = (0.5 + draw()) * (draw() < 0.5 ? -1 : 1);
      cotangents.push_back(problem.graph.constant(weights));
    }
    gradients_ = vjp(problem.ys, xs, cotangents);
    here_ = evaluate_at(problem.point);
  }

  const std::vector<Var>& gradients() const { return gradients_; }

  GradcheckResult check(std::size_t variable) {
    const Feed& feed = problem_.point[variable];
    GradcheckResult result{.variable = feed.input.name(), .order = order_};
    double worst = -1;
    bool any_evidence = feed.value.size() == 0;
    for (const std::int64_t element : sample(feed.value.size())) {
      Comparison found = compare(here_, variable, element);
      if (!found.passes() && !is_smooth(here_, variable, element, found)) {
        // No derivative here. A wrong rule would still be wrong nearby, where the tie is broken.
        found = compare(nearby(), variable, element);
        if (found.passes() || !is_smooth(nearby(), variable, element, found)) {
          any_evidence = any_evidence || std::isfinite(found.numerical);
          ++result.skipped;
          continue;
        }
      }
      any_evidence = true;
      ++result.checked;
      if (found.error <= worst) continue;
      worst = found.error;
      result.worst_index = unravel(element, feed.value.shape());
      result.symbolic = found.symbolic;
      result.numerical = found.numerical;
    }
    result.passed = worst <= 1 && any_evidence;
    if (!any_evidence) result.numerical = std::nan("");
    return result;
  }

 private:
  struct Point {
    Feeds feeds;
    std::vector<Tensor> ys, gradients;
  };
  struct Slopes {
    double left, right;
  };
  struct Comparison {
    double symbolic, numerical;
    // In tolerances.
    double error;
    bool passes() const { return error <= 1; }
  };

  double draw() {
    return philox(options_.seed, static_cast<std::uint64_t>(order_), draws_++).uniform();
  }

  Ints sample(std::int64_t size) {
    Ints elements = all_axes(size);
    const std::int64_t count = std::min(size, options_.max_elements);
    for (std::int64_t i = 0; i < count; ++i) {
      std::swap(elements[i],
                elements[i + static_cast<std::int64_t>(draw() * static_cast<double>(size - i))]);
    }
    elements.resize(count);
    return elements;
  }

  Point evaluate_at(const Feeds& feeds) {
    holds_.rewind(true);
    return {feeds, interpreter_.run(problem_.ys, feeds), interpreter_.run(gradients_, feeds)};
  }

  Point& nearby() {
    if (nearby_) return *nearby_;
    Feeds feeds = problem_.point;
    for (std::size_t i = 0; i < problem_.variables; ++i) {
      for (double& x : feeds[i].value.mutable_values<double>()) {
        if (std::isfinite(x))
          x += 1000 * options_.step * std::max(1.0, std::abs(x)) * (0.5 + draw());
      }
    }
    return nearby_.emplace(evaluate_at(feeds));
  }

  // The outputs are subtracted before they are summed, so those that do not move add no rounding.
  double slope(Point& point, std::size_t variable, std::int64_t element, double step) {
    Tensor& value = point.feeds[variable].value;
    const double x = value.values<double>()[element];
    if (std::isinf(x)) return 0;
    const double moved = x + step * std::max(1.0, std::abs(x));
    value.mutable_values<double>()[element] = moved;
    holds_.rewind(false);
    const std::vector<Tensor> ys = interpreter_.run(problem_.ys, point.feeds);
    value.mutable_values<double>()[element] = x;
    double change = 0;
    for (std::size_t i = 0; i < ys.size(); ++i) {
      if (ys[i].shape() != weights_[i].shape() || point.ys[i].shape() != weights_[i].shape())
        return std::nan("");
      const auto after = ys[i].values<double>();
      const auto before = point.ys[i].values<double>();
      const auto weights = weights_[i].values<double>();
      for (std::size_t k = 0; k < after.size(); ++k) {
        if (after[k] != before[k]) change += weights[k] * (after[k] - before[k]);
      }
    }
    return change / (moved - x);
  }

  Slopes slopes(Point& point, std::size_t variable, std::int64_t element, double step) {
    return {slope(point, variable, element, -step), slope(point, variable, element, step)};
  }

  double tolerance(double numerical) const {
    return options_.atol + options_.rtol * std::abs(numerical);
  }

  // A shorter step clears a kink close by and sharp curvature; a longer one, rounding.
  Comparison compare(Point& point, std::size_t variable, std::int64_t element) {
    const double symbolic = point.gradients[variable].values<double>()[element];
    std::optional<Comparison> best;
    for (const double scale : {1.0, 1.0 / 32, 32.0}) {
      const auto [left, right] = slopes(point, variable, element, options_.step * scale);
      const double numerical = (left + right) / 2;
      const double error =
          symbolic == numerical ? 0 : std::abs(symbolic - numerical) / tolerance(numerical);
      if (!best || error <= 1) best = {symbolic, numerical, std::isnan(error) ? HUGE_VAL : error};
      if (best->passes()) break;
    }
    return *best;
  }

  // Curvature parts the two slopes in proportion to the step. A kink parts them at any step, and at
  // a jump they grow as it shrinks. Roughness too slight to explain the mismatch is rounding.
  bool is_smooth(Point& point, std::size_t variable, std::int64_t element,
                 const Comparison& found) {
    const Slopes wide = slopes(point, variable, element, options_.step);
    const Slopes narrow = slopes(point, variable, element, options_.step / 4);
    const double bend = (wide.right - wide.left) - 4 * (narrow.right - narrow.left);
    const double growth = (narrow.left + narrow.right) - (wide.left + wide.right);
    const double roughness = std::abs(bend) + std::abs(growth);
    const double mismatch = std::abs(found.symbolic - found.numerical);
    return std::isfinite(roughness) &&
           roughness <= std::fmax(tolerance(found.numerical), mismatch / 100);
  }

  GradcheckProblem& problem_;
  Holds& holds_;
  const GradcheckOptions& options_;
  int order_;
  Interpreter interpreter_;
  std::uint64_t draws_ = 0;
  std::vector<Tensor> weights_;
  std::vector<Var> gradients_;
  Point here_;
  std::optional<Point> nearby_;
};

}  // namespace

std::vector<GradcheckResult> compare_with_differences(GradcheckProblem& problem, Holds& holds,
                                                      const GradcheckOptions& options) {
  std::vector<GradcheckResult> results;
  for (int order = 1; order <= options.order; ++order) {
    OrderCheck check(problem, holds, order, options);
    for (std::size_t i = 0; i < problem.variables; ++i) results.push_back(check.check(i));
    problem.ys = check.gradients();
  }
  return results;
}

}  // namespace pullback
