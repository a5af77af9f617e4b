// Each mode from the other. A linear map's own pullback, taken anywhere, is its transpose.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "pullback/op_def.hpp"

namespace pullback {

/// The transpose of the linear `map`, applied to the directions. The map takes one variable like
/// each of the `arguments` that is present, and gives one result, or none, for each direction.
std::vector<Var> transpose_map(const std::function<std::vector<Var>(const std::vector<Var>&)>& map,
                               std::span<const Var> arguments, std::span<const Var> directions);

/// The gradients of an op from its `jvp`.
Gradients transpose_jvp(const Backward& op);

}  // namespace pullback
