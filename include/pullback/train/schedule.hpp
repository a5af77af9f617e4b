// Learning rates that change from step to step.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// A factor of the learning rate, as a function of the number of steps that came before.
class RateSchedule {
 public:
  /// Always 1.
  RateSchedule();
  /// `factor` builds a float64 scalar from another. Checkpoints tell schedules apart by `name`.
  RateSchedule(std::string name, std::function<Var(Var steps_before)> factor);

  /// What checkpoints know it by.
  const std::string& name() const { return name_; }
  /// Builds the factor.
  Var operator()(Var steps_before) const;

 private:
  std::string name_;
  std::function<Var(Var)> factor_;
};

/// The usual schedules. One that has a number of `steps` stays at its last value after them.
namespace schedule {

/// Multiplies the rate by `factor` after every `period` steps.
RateSchedule step(std::int64_t period, double factor = 0.1);
/// Multiplies the rate by `factor` after every step.
RateSchedule exponential(double factor);
/// (1 - t / steps)^power.
RateSchedule polynomial(std::int64_t steps, double power = 1);
/// Half a cosine wave, from 1 to `last`.
RateSchedule cosine(std::int64_t steps, double last = 0);

/// Options of `one_cycle`.
struct OneCycleOptions {
  /// The share of the steps in which the rate rises.
  double rise = 0.3;
  /// The factors at the first and at the last step.
  double first = 0.04;
  double last = 4e-6;
};

/// Half a cosine wave up to 1, and another down. The momentum is left alone.
RateSchedule one_cycle(std::int64_t steps, const OneCycleOptions& options = {});
/// 1 / steps, 2 / steps, ..., 1, and after that `then` from its start.
RateSchedule warm_up(std::int64_t steps, const RateSchedule& then = {});

}  // namespace schedule
}  // namespace pullback
#pragma GCC visibility pop
