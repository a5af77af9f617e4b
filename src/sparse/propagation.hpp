// Carries facts through a graph, its branches and its loops.
#pragma once

#include "pullback/graph.hpp"
#include "sparse/colouring.hpp"

namespace pullback::sparse {

/// The pattern of the linear map from the elements of `direction` to those of `image`. The variable
/// `point` is taken as unknown, even if it is a constant.
Pattern linear_pattern(Var image, Var direction, Var point);

}  // namespace pullback::sparse
