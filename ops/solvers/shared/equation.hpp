// What the solvers share. A solver's inputs are its own operands, then the values that its bodies
// read. Each body takes the unknowns, then those shared values.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "pullback/op_def.hpp"
#include "pullback/ops/control.hpp"

namespace pullback::ops {

/// The results of each body, by the name of its attribute.
using BodyResults = std::vector<std::pair<std::string, Vars>>;

/// Applies a solver whose bodies `trace` builds from stand-ins for the unknowns.
Results apply_solver(std::string_view op, const Vars& operands, const Types& unknowns,
                     const std::function<BodyResults(const Vars&)>& trace, Attrs attrs);

/// The node's attributes, but for its bodies.
Attrs solver_options(const Node& op);

/// The `in_mode` rule of a solver with that many operands.
Results solver_in_mode(const Node& op, Mode mode, std::size_t operands, const Types& unknowns);

/// A body of a solver whose only operand is like its only unknown, at that value of the unknown.
Var evaluate_body(const Node& op, std::string_view body, Var unknown);

/// For such a solver: how the body's result at the solution changes along the tangents of the
/// shared values, and the gradients of the inputs that a cotangent of that result gives.
Var change_by_shared(const Forward& op, std::string_view body);
Gradients gradients_of_shared(const Backward& op, std::string_view body, Var cotangent);

/// Throws unless x is float32 or float64.
void require_solvable(Var x, std::string_view name);

/// Throws unless a body's result has the dtype and the shape of the unknown.
void require_like_unknown(std::string_view body, const Type& result, Var unknown);

/// The distance from 1 to the next number of x's dtype, which is float32 or float64.
double resolution(Var x);

/// x, but a run in which the scalar `holds` is false fails with the message. Each "{}" in it stands
/// for one of the `figures`, which are scalars.
Var check_converged(Var x, Var holds, std::string_view message, const Vars& figures);

}  // namespace pullback::ops
