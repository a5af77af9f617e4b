// The attributes that ONNX's convolutions and poolings share.
#pragma once

#include "io/onnx/import/call.hpp"
#include "pullback/ops/conv.hpp"

namespace pullback::onnx {

/// A list of exactly `count` items, which by default are all `usual`.
Ints window_list(Call& call, std::string_view name, std::size_t count, std::int64_t usual);

/// strides, auto_pad, pads, dilations and group. kernel_shape is checked against the weights.
ConvOptions conv_options(Call& call, Var weights);

Var average_pooled(Call& call, Var x);

}  // namespace pullback::onnx
