// The attributes that ONNX's convolutions and poolings share.
#pragma once

#include "io/onnx/import/call.hpp"
#include "pullback/ops/conv.hpp"

namespace pullback::onnx {

/// strides, auto_pad, pads, dilations and group. kernel_shape is checked against the weights.
ConvOptions conv_options(Call& call, Var weights);

}  // namespace pullback::onnx
