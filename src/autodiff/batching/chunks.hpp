// Derivatives along many directions, a few at a time.
#pragma once

#include "pullback/autodiff.hpp"

namespace pullback::batching {

/// `vmap(seeds, derive)`, where `derive` is a `jvp` or a `vjp` along one example of the seeds. It
/// takes as many seeds at a time as fit the cache, so its memory does not grow with their number.
/// What does not depend on the seeds is computed once, and all seeds see the same random draws.
Vars map_in_chunks(const Vars& seeds, const Function& derive);

}  // namespace pullback::batching
