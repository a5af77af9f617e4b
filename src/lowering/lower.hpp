// From a portable graph to one whose nodes all have kernels that suit this machine.
#pragma once

#include "passes/rewrite.hpp"

namespace pullback {

/// What is worth doing once for all sizes of a graph's symbols.
Graph simplify_for_any_size(const Graph& model, RuleLog& log);

/// Gives symbols their sizes. Simplifies first, while ops such as an NCHW convolution are whole,
/// and again as they come apart. Unless `optimize`, only the rules fire that the graph could not
/// run without.
Graph lower(const Graph& model, const Bindings& dims, bool optimize, RuleLog& log);

}  // namespace pullback
