// What the ops on images of three channels share.
#pragma once

#include <array>
#include <span>

#include "pullback/op_def.hpp"

namespace pullback::ops {

using ColorVector = std::array<double, 3>;
/// One row for each channel of the result.
using ColorMatrix = std::array<ColorVector, 3>;

/// ITU-R BT.601 luma, and the PAL and NTSC chroma axes with the digits that TensorFlow has.
inline constexpr ColorVector luma_from_rgb = {0.299, 0.587, 0.114};
inline constexpr ColorMatrix yuv_from_rgb = {{luma_from_rgb,
                                              {-0.14714119, -0.28886916, 0.43601035},
                                              {0.61497538, -0.51496512, -0.10001026}}};
inline constexpr ColorMatrix yiq_from_rgb = {
    {luma_from_rgb, {0.59590059, -0.27455667, -0.32134392}, {0.21153661, -0.52273617, 0.31119955}}};

ColorMatrix inverse(const ColorMatrix& matrix);

/// The channels of x, which has the shape of the node's first input, each with extent 1. Throws
/// unless there are three.
std::array<Var, 3> color_channels(const Node& op, Var x);

/// The node's first input with each pixel multiplied by a matrix of these rows.
Var mix_colors(const Node& op, std::span<const ColorVector> rows);

/// The node's second input, checked to broadcast to one channel of the first.
Var color_amount(const Node& op);

/// Completes the definition of an op whose inputs are x and perhaps an amount.
OpDef color_op(OpDef op);

}  // namespace pullback::ops
