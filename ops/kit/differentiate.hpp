// Differentiating inside a rule or an expansion, in any graph. src/autodiff defines these.
#pragma once

#include <span>

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// `vjp`, with none for zero among the cotangents and the gradients.
Gradients pull_back(std::span<const Var> ys, std::span<const Var> xs,
                    std::span<const Var> cotangents);

/// `jvp`, with none for zero among the tangents and the results. A tangent has the type of its
/// variable, and one that is not floating-point has none.
Tangents push_forward(std::span<const Var> ys, std::span<const Var> xs,
                      std::span<const Var> tangents);

}  // namespace pullback::ops
