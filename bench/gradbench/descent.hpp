// The gradient descent of the evals that nest derivatives. A mode is 'f' or 'r', for forward or
// reverse.
#pragma once

#include <pullback/pullback.hpp>

namespace pullback::gradbench {

using Objective = std::function<Var(Var)>;

/// The gradient of f at the vector x.
Var gradient_at(const Objective& f, Var x, char mode);

/// A local minimum. The step doubles after ten successes in a row, and halves after a failure.
Var descend(const Objective& f, Var start, char mode);

}  // namespace pullback::gradbench
