// The adaptive Runge-Kutta method of Dormand and Prince, of order 5 with an estimate of order 4, as
// a loop in a graph. A state is a list of variables of one dtype.
#pragma once

#include <functional>
#include <string>

#include "pullback/ops/control.hpp"

namespace pullback::ops {

/// A step that was taken.
struct OdeStep {
  /// The state at `offset` after the step's start, to fourth order.
  Vars interpolate(Var offset) const;

  /// The start, and the signed length.
  Var time, size;
  /// Five for each variable.
  Vars coefficients;
};

struct DormandPrince {
  /// Where an integration stands: the state, its slope, and the length of the next step to try, or
  /// 0 if that is still to be guessed.
  struct Progress {
    Vars state, slope;
    Var step;
  };

  /// Integrates from `start` over the signed `span`, and lands on its end exactly.
  Progress advance(const Progress& from, Var start, Var span) const;

  /// Integrates likewise, and then takes `carry` back over the steps, from the last to the first.
  Vars retrace(const Progress& from, Var start, Var span, const Vars& carry,
               const std::function<Vars(const Vars& carry, const OdeStep&)>& back) const;

  /// The states at each of the times, stacked.
  Vars solve(const Vars& first, Var times) const;

  /// The time is `start + offset`, which may have lost digits of the offset.
  std::function<Vars(const Vars& state, Var start, Var offset)> slope;
  /// Each variable's errors are held to these on their own.
  double rtol, atol;
  std::int64_t max_steps;
  /// What is being integrated, for messages.
  std::string subject;
};

}  // namespace pullback::ops
