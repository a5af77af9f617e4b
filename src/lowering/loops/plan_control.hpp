// The last phase before scheduling.
#pragma once

#include "passes/rewrite.hpp"

namespace pullback {

/// Whether a lowered graph runs as calls, or within the register program of a branch or a loop.
enum class Nesting : std::uint8_t { program, body };

/// A lowered graph with a `Control` for each branch and loop whose shapes are known, and for each
/// long run of scalar ops. Loops lose what nothing reads. In an optimised plan, those that repeat
/// each other are joined, residuals go on tapes, and what does not change is hoisted.
Graph plan_control(Graph lowered, const RuleLog& log, Nesting nesting = Nesting::program);

}  // namespace pullback
