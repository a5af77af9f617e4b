// A view that no rule looks through.
#pragma once

#include "pullback/graph.hpp"

namespace pullback::ops {

/// x, hidden from the rules of the ops that read it, so that what computes it stays in its place.
Var barrier(Var x);

}  // namespace pullback::ops
