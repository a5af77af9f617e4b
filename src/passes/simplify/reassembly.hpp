// Recognises pieces that make up the tensor from which they were cut. An exporter and an importer
// that each reorder the gates of a recurrent layer leave such pieces.
#pragma once

#include "pullback/graph.hpp"

namespace pullback::ops {

/// A variable with the elements of the parts' concatenation, in their order, if the parts are all
/// of it. None otherwise, or while shapes are symbolic.
Var reassembled(std::span<const Var> parts, std::int64_t axis);

}  // namespace pullback::ops
