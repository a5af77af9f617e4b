// What odeint and its gradient share.
#pragma once

#include <span>
#include <vector>

#include "ops/solvers/shared/dormand_prince.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The inputs of an odeint node: the times, the first state, and shared values. The body `function`
/// takes the state, the time and the shared values, and gives the slope of each variable.
struct OdeInputs {
  OdeInputs(const Node& op, std::span<const Var> inputs);

  /// What the function takes before the shared values.
  Types unknowns() const;
  /// Rounding may carry a step's time past the last, where the function need not be defined.
  Var within_times(Var time) const;

  Var times;
  std::span<const Var> state, shared;
};

std::vector<AttrSpec> ode_schema();

/// During inference: checks the inputs, the function and the options, and gives the solution's
/// types.
Types infer_ode(const Inference& op, const OdeInputs& inputs);

/// The node's function, for these shared values.
Vars ode_slope(const Node& op, std::span<const Var> state, Var time, std::span<const Var> shared);

/// The method with the node's options, for these inputs.
DormandPrince ode_method(const Node& op, const OdeInputs& inputs);

/// The largest magnitude among the variables that are present, or 1 if that is 0, as a constant.
/// Derivatives are integrated in this unit, so that atol means the same whatever their direction's
/// length.
Var unit_of_directions(std::span<const Var> directions, DType dtype);

/// The size of each element of a shared value, or 1 if that is more. The derivative by a large one
/// is small, so it is integrated for a change of that size.
Var own_unit(Var x);

/// The function of a sample: y' = cos(t) - rate y^3 - y.
Subgraph sample_ode(const Ints& shape);

}  // namespace pullback::ops
