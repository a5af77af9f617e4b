// Branches whose results need not have the same shapes.
#pragma once

#include <array>

#include "io/onnx/import/call.hpp"

namespace pullback::onnx {

/// A variable has one rank, so such branches cannot join. The scope goes on once for each.
struct RanksDiffer : std::exception {};

/// As `cond`, but an extent in which the branches differ becomes a new symbol. `build` gives the
/// results for when the predicate holds, then the others.
Values branch(Var predicate, const std::function<std::array<Values, 2>()>& build);

/// The results of that branch of an If. A run that takes the other one fails.
Values only_branch(Call& call, bool holds);

inline std::string_view branch_name(bool holds) { return holds ? "then_branch" : "else_branch"; }

}  // namespace pullback::onnx
