// A permute that does not sink through the ops after it.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// x, with the permute that computes it, if any, fixed in its place. That is for a permute that
/// will meet no inverse, since sinking would only repeat it for each of its uses.
Var settle_permute(Var x);

}  // namespace pullback::ops
