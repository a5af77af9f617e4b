// Ops that only limit values, which a kernel can do in its registers.
#pragma once

#include "ops/kit/infinity.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

inline constexpr Epilogue::Bounds unbounded = {-infinity, infinity};

/// The constant bounds to which the node limits its first, floating-point input, if that is all
/// that it does.
std::optional<Epilogue::Bounds> clamp_bounds(const Node& node);

}  // namespace pullback::ops
