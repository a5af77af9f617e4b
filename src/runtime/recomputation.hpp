// Trading time for memory in a listing that would not fit.
#pragma once

#include "runtime/listing.hpp"

namespace pullback {

/// If its arena would pass `room`, lets values that wait long for their readers, as those of a
/// forward pass do, be computed again shortly before. The same kernels run on the same operands, so
/// no bit changes. If even that does not fit, it leaves the least that it found.
void recompute_to_fit(Listing& listing, std::size_t room);

}  // namespace pullback
