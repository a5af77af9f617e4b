#include "pullback/train/schedule.hpp"

#include <numbers>

#include "graph/format.hpp"
#include "pullback/ops/math.hpp"
#include "train/optimizers/optimizer.hpp"

namespace pullback {

RateSchedule::RateSchedule()
    : RateSchedule("constant", [](Var t) { return t.graph().constant(Tensor::scalar(1.0)); }) {}

RateSchedule::RateSchedule(std::string name, std::function<Var(Var)> factor)
    : name_(std::move(name)), factor_(std::move(factor)) {
  if (!factor_) fail("the schedule \"{}\" has no function.", name_);
}

Var RateSchedule::operator()(Var steps_before) const {
  const Var factor = factor_(steps_before);
  if (factor.rank() != 0) fail("the schedule \"{}\" gives {}, not a scalar.", name_, factor);
  return cast(factor, float64);
}

namespace schedule {
namespace {

void require_steps(std::string_view schedule, std::int64_t steps) {
  if (steps < 1) fail("{}: the schedule needs at least 1 step, not {}.", schedule, steps);
}

// How far t has come from `begin` to `end`, between 0 and 1.
Var share_of(Var t, double begin, double end) {
  if (end <= begin) return cast(t >= end, float64);
  return clip((t - begin) / (end - begin), 0, 1);
}

Var half_wave(Var share, double from, double to) {
  return to + (from - to) / 2 * (1 + cos(std::numbers::pi * share));
}

}  // namespace

RateSchedule step(std::int64_t period, double factor) {
  require_steps("step", period);
  require_in_range("step", {"the factor", factor});
  return {fmt::format("step({}, {})", period, factor),
          [=](Var t) { return pow(factor, floor_divide(t, period)); }};
}

RateSchedule exponential(double factor) {
  require_in_range("exponential", {"the factor", factor});
  return {fmt::format("exponential({})", factor), [=](Var t) { return pow(factor, t); }};
}

RateSchedule polynomial(std::int64_t steps, double power) {
  require_steps("polynomial", steps);
  require_in_range("polynomial", {"the power", power});
  return {fmt::format("polynomial({}, {})", steps, power),
          [=](Var t) { return pow(1 - share_of(t, 0, static_cast<double>(steps)), power); }};
}

RateSchedule cosine(std::int64_t steps, double last) {
  require_steps("cosine", steps);
  require_in_range("cosine", {"the last factor", last});
  return {fmt::format("cosine({}, {})", steps, last),
          [=](Var t) { return half_wave(share_of(t, 0, static_cast<double>(steps)), 1, last); }};
}

// Smith and Topin (2019), with two phases.
RateSchedule one_cycle(std::int64_t steps, const OneCycleOptions& options) {
  require_steps("one_cycle", steps);
  require_in_range("one_cycle", {"rise", options.rise, 1});
  require_in_range("one_cycle", {"first", options.first});
  require_in_range("one_cycle", {"last", options.last});
  const auto end = static_cast<double>(steps - 1);
  const double peak = options.rise * static_cast<double>(steps) - 1;
  return {
      fmt::format("one_cycle({}, {}, {}, {})", steps, options.rise, options.first, options.last),
      [=](Var t) {
        return where(t <= peak, half_wave(share_of(t, 0, peak), options.first, 1),
                     half_wave(share_of(t, peak, end), 1, options.last));
      }};
}

RateSchedule warm_up(std::int64_t steps, const RateSchedule& then) {
  require_steps("warm_up", steps);
  return {fmt::format("warm_up({}, {})", steps, then.name()),
          [=](Var t) { return where(t < steps, (t + 1) / steps, then(maximum(t - steps, 0))); }};
}

}  // namespace schedule
}  // namespace pullback
