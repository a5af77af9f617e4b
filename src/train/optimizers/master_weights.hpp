// A float16 or bfloat16 parameter or statistic is the rounding of a float32 master, which collects
// the steps that are too small for it. Where an element is not that rounding, something other than
// this trainer has set it, and it counts instead of the master's.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// The name of the state that is a variable's master, if it has one.
std::string master_name(Var variable);

/// Adds the state that is a parameter's master. A wider parameter is its own.
Var add_master(Var parameter);

/// Builds the value that a step starts from.
Var precise_value(Var parameter, Var master);
/// The same as numbers, for the present values.
std::vector<double> precise_elements(Var parameter, Var master);

}  // namespace pullback
