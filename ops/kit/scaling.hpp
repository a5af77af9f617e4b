// Keeping sums and squares in range. A power of two scales without rounding, so a result that was
// in range anyway keeps its bits.
#pragma once

#include "pullback/graph.hpp"

namespace pullback::ops {

/// A power of two near the largest magnitude over the axes, which are kept, or near `least` if that
/// is larger. It is a constant to differentiation.
Var magnitude(Var x, const Ints& axes, double least = 0);

/// A power of two that is at least the count. Terms divided by it cannot overflow their sum.
Var headroom(Var count);

/// x - mean(x) = unit * values, where the values are of the order of 1.
struct Deviations {
  Var unit, values;
};
Deviations scaled_deviations(Var x, const Ints& axes, double least_unit = 0);

/// z = gain * (x - mean(x)), or gain * x unless `centered`, with gain = (mean square +
/// epsilon)^-1/2.
struct Standardized {
  Var z, gain;
};
Standardized standardize(Var x, const Ints& axes, double epsilon, bool centered);

}  // namespace pullback::ops
