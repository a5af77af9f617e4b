// From a portable graph with concrete shapes to one whose nodes all have kernels that suit this
// machine.
#pragma once

#include "passes/rewrite.hpp"

namespace pullback {

/// Simplifies first, while ops such as an NCHW convolution are whole, and again as they come apart.
/// Unless `optimize`, only the rules fire that the graph could not run without. Each phase frees
/// the graph before it, whose memory the next one then takes.
Graph lower(Graph model, bool optimize, RuleLog log);

}  // namespace pullback
