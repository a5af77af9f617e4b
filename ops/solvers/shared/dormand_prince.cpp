#include "ops/solvers/shared/dormand_prince.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <vector>

#include "ops/control/shared/backward_loop.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "ops/solvers/shared/equation.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops {
namespace {

using Progress = DormandPrince::Progress;
using StageWeights = std::array<double, 7>;

// The tableau of Dormand and Prince (1980). The last stage is at the step's result, and is the
// first of the next step.
constexpr std::array<double, 6> stage_times = {1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
constexpr std::array<StageWeights, 6> stage_weights = {{
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
}};
// The result of order 5 less that of order 4.
constexpr StageWeights error_weights = {71.0 / 57600,      0,          -71.0 / 16695, 71.0 / 1920,
                                        -17253.0 / 339200, 22.0 / 525, -1.0 / 40};
// The quartic term that Shampine's dense output adds to the cubic through both ends.
constexpr StageWeights quartic_weights = {
    -12715105075.0 / 11282082432,  0,
    87487479700.0 / 32700410799,   -10690763975.0 / 1880347072,
    701980252875.0 / 199316789632, -1453857185.0 / 822651844,
    69997945.0 / 29380423};

// The largest mean square that a variable's values have, in units of its tolerance.
Var relative_squares(const DormandPrince& method, const Vars& values, const Vars& magnitudes) {
  Var largest;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Var x = values[i];
    const double least = x.dtype() == float64 ? std::numeric_limits<double>::min()
                                              : std::numeric_limits<float>::min();
    const Var allowed = std::max(method.atol, least) + method.rtol * magnitudes[i];
    const Var count = from_dim(x.graph(), element_count(x.shape()), x.dtype());
    const Var squares = sum(square(x / allowed)) / maximum(count, 1);
    largest = largest.exists() ? maximum(largest, squares) : squares;
  }
  return largest;
}

// A hundredth of the interval, or of the time in which the state would change by itself.
Var first_step(const DormandPrince& method, const Vars& state, const Vars& slope, Var length) {
  Vars magnitudes;
  for (const Var y : state) magnitudes.push_back(abs(y));
  const Var turnover = sqrt(relative_squares(method, state, magnitudes) /
                            relative_squares(method, slope, magnitudes));
  return 0.01 * where((turnover > 0) & (turnover < length), turnover, length);
}

Vars selected(Var condition, const Vars& a, const Vars& b) {
  Vars chosen;
  for (std::size_t i = 0; i < a.size(); ++i) chosen.push_back(where(condition, a[i], b[i]));
  return chosen;
}

// A loop's state starts with the progress: its step, its state and its slope.
Vars flattened(const Progress& progress) {
  return joined({{&progress.step, 1}, progress.state, progress.slope});
}

Progress progress_in(std::span<const Var> all, std::size_t count) {
  return {joined({all.subspan(1, count)}), joined({all.subspan(1 + count, count)}), all[0]};
}

// One attempt at a step of the signed `size`, from `offset` after the start.
struct Attempt {
  Attempt(const DormandPrince& method, const Progress& now, Var start, Var offset, Var signed_size)
      : from(now.state), slopes{now.slope}, size(signed_size) {
    for (std::size_t stage = 0; stage < stage_times.size(); ++stage) {
      to.clear();
      for (std::size_t i = 0; i < from.size(); ++i)
        to.push_back(from[i] + weighted(i, stage_weights[stage]));
      slopes.push_back(method.slope(to, start, offset + stage_times[stage] * size));
    }
    Vars errors, magnitudes;
    for (std::size_t i = 0; i < from.size(); ++i) {
      errors.push_back(weighted(i, error_weights));
      magnitudes.push_back(maximum(abs(from[i]), abs(to[i])));
    }
    squared_error = relative_squares(method, errors, magnitudes);
  }

  Var weighted(std::size_t variable, const StageWeights& weights) const {
    Var total = weights[0] * slopes[0][variable];
    for (std::size_t i = 1; i < slopes.size(); ++i) {
      if (weights[i] != 0) total = total + weights[i] * slopes[i][variable];
    }
    return total * size;
  }

  Vars coefficients() const {
    Vars all;
    for (std::size_t i = 0; i < from.size(); ++i) {
      const Var change = to[i] - from[i];
      const Var quadratic = size * slopes.front()[i] - change;
      all.insert(all.end(),
                 {from[i], change, quadratic, change - size * slopes.back()[i] - quadratic,
                  weighted(i, quartic_weights)});
    }
    return all;
  }

  Vars from, to;
  std::vector<Vars> slopes;
  Var size, squared_error;
};

// The loop over one interval. After the progress, its state has the way covered and the number of
// attempts. It measures from the start, so that steps stay fine where the times are large.
class IntervalLoop {
 public:
  IntervalLoop(const DormandPrince& method, const Progress& from, Var start, Var span)
      : method_(method), count_(from.state.size()), start_(start), span_(span), length_(abs(span)) {
    Progress guessed = from;
    guessed.step =
        where(from.step > 0, from.step, first_step(method, from.state, from.slope, length_));
    first_ = joined({flattened(guessed), Vars{zeros_like(span), full(span.graph(), int64, {}, 0)}});
  }

  const Vars& first() const { return first_; }
  static Var covered(const Vars& all) { return all[all.size() - 2]; }

  Var goes_on(const Vars& all) const {
    return (covered(all) < length_) & (covered(all) + all[0] > covered(all)) & is_finite(length_);
  }

  // The outputs are the way covered, the attempt's start, its size or else 0 if it is rejected, and
  // its coefficients.
  ScanResult trip(const Vars& all) const {
    const Progress now = progress_in(all, count_);
    const Var target = minimum(covered(all) + now.step, length_);
    const Var size = target - covered(all);
    const Var offset = sign(span_) * covered(all);
    const Attempt attempt(method_, now, start_, offset, sign(span_) * size);
    const Var error = attempt.squared_error;
    const Var is_accepted = error <= 1;
    const Var factor = where(is_nan(error), 0.2, clip(0.9 * pow(error, -0.1), 0.2, 10));
    // A step that was cut short to land says little about the next, and one that was rounded up
    // must still shrink.
    const Var step = where(is_accepted & equal(target, length_), maximum(now.step, size * factor),
                           minimum(size, now.step) * factor);
    const Progress next{selected(is_accepted, attempt.to, now.state),
                        selected(is_accepted, attempt.slopes.back(), now.slope), step};
    const Var way = where(is_accepted, target, covered(all));
    return {joined({flattened(next), Vars{way, all.back() + 1}}),
            joined({Vars{way, start_ + offset, where(is_accepted, attempt.size, 0)},
                    attempt.coefficients()})};
  }

  // The variables, but a run fails unless the whole way was covered.
  Vars on_arrival(Vars variables, Var way, Var attempts) const {
    const std::string message =
        method_.subject +
        " did not converge: it reached t = {} on the way to {} after {} steps. If that is "
        "max_steps = " +
        std::to_string(method_.max_steps) +
        ", the equation may be stiff: try looser tolerances or more steps. If not, the steps "
        "became too short for the dtype, as where the solution or its slope is infinite or NaN.";
    const Vars figures = {start_ + where(way > 0, sign(span_) * way, 0), start_ + span_, attempts};
    for (Var& each : variables) each = check_converged(each, equal(way, length_), message, figures);
    return variables;
  }

 private:
  const DormandPrince& method_;
  std::size_t count_;
  Var start_, span_, length_;
  Vars first_;
};

}  // namespace

Vars OdeStep::interpolate(Var offset) const {
  const Var done = offset / size;
  const Var left = 1 - done;
  Vars state;
  for (auto c = coefficients.begin(); c != coefficients.end(); c += 5)
    state.push_back(c[0] + done * (c[1] + left * (c[2] + done * (c[3] + left * c[4]))));
  return state;
}

Progress DormandPrince::advance(const Progress& from, Var start, Var span) const {
  const IntervalLoop loop(*this, from, start, span);
  const Vars last = while_loop(
      loop.first(), [&](const Vars& all) { return loop.goes_on(all); },
      [&](const Vars& all) { return loop.trip(all).carry; }, {.max_iterations = max_steps});
  Progress reached = progress_in(last, from.state.size());
  reached.state = loop.on_arrival(reached.state, IntervalLoop::covered(last), last.back());
  return reached;
}

// Beside the carry, the way back finds how far the way out got, and in how many attempts.
Vars DormandPrince::retrace(const Progress& from, Var start, Var span, const Vars& carry,
                            const std::function<Vars(const Vars&, const OdeStep&)>& back) const {
  const IntervalLoop loop(*this, from, start, span);
  const auto own = [](const Vars& all) { return Vars(all.begin(), all.end() - 2); };
  const auto backward = [&](const Vars& all, const Vars& left) {
    const OdeStep step{left[1], left[2], {left.begin() + 3, left.end()}};
    const Vars next =
        cond(equal(step.size, 0), [&] { return own(all); }, [&] { return back(own(all), step); });
    return joined({next, Vars{maximum(IntervalLoop::covered(all), left[0]), all.back() + 1}});
  };
  const Vars last = while_loop_backward({
      .state = loop.first(),
      .condition = [&](const Vars& all) { return loop.goes_on(all); },
      .body = [&](const Vars& all) { return loop.trip(all); },
      .carry = joined({carry, std::span(loop.first()).last(2)}),
      .backward = backward,
      .max_iterations = max_steps,
      .is_linear = false,
  });
  return loop.on_arrival(own(last), IntervalLoop::covered(last), last.back());
}

// The first interval is empty, and so gives the first state.
Vars DormandPrince::solve(const Vars& first, Var times) const {
  const DType dtype = first.front().dtype();
  const Var start = sum(slice(times, 0, 0, 1));
  const Var zero = full(times.graph(), dtype, {}, 0);
  const Progress initial{first, slope(first, cast(start, dtype), zero), zero};
  const auto interval = [&](const Vars& carry, const Vars& end) {
    const Progress reached = advance(progress_in(carry, first.size()), cast(carry.back(), dtype),
                                     cast(end[0] - carry.back(), dtype));
    return ScanResult{joined({flattened(reached), end}), reached.state};
  };
  return replaying_scan(times.graph(), joined({flattened(initial), {&start, 1}}), {times}, interval,
                        {})
      .outputs;
}

}  // namespace pullback::ops
