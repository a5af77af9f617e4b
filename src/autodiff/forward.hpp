// One step of forward mode, and where that mode is the wrong choice.
#pragma once

#include <span>
#include <vector>

#include "pullback/op_def.hpp"

namespace pullback {

/// The tangent of each result that is needed, in exactly its type, or none for zero. Masks on the
/// inputs' tangents are heeded, and passed on if `keeps_masks`.
Tangents node_tangents(const Node& node, const std::vector<Var>& tangents,
                       const std::vector<bool>& needs, bool keeps_masks);

/// Whether the op may multiply a tangent by an infinite slope, which only a mask keeps from
/// turning a zero into NaN.
bool needs_masks(const Node& node);

/// The tangents of the op's expansion.
Tangents expansion_tangents(const Forward& op, bool keeps_masks);

/// A rule's tangent in exactly the type of its variable.
Var fit_tangent(Var tangent, Var variable);

/// Whether forward mode from the xs to the ys may meet a user's gradient that it has to transpose.
/// That fails for one that clips, and is slow for one that iterates.
bool crosses_users_gradient(std::span<const Var> ys, std::span<const Var> xs);

}  // namespace pullback
