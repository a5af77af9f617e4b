// Integers of any dtype as the int64 in which ops take indices, lengths and counts.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// A uint64 that does not fit becomes the largest int64, which is beyond any axis. A plain cast
/// would make it negative, and so a valid index from the end.
Var as_index(Var integers);
Ints as_indices(const Tensor& integers);

}  // namespace pullback
