// Whether a piece of graph is linear by construction.
#pragma once

#include <span>

#include "pullback/graph.hpp"

namespace pullback {

enum class Linearity : std::uint8_t {
  linear,
  curved,   ///< not known to be linear
  steered,  ///< the same, within a loop or a branch, whose course the variables may decide
};

/// How the results depend on the variables, which are floating-point. None counts as zero.
Linearity linearity(std::span<const Var> results, std::span<const Var> variables);

}  // namespace pullback
