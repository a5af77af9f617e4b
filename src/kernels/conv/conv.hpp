// Channels-last convolution (cross-correlation) and its two gradients, over float32 and float64.
#pragma once

#include <cstdint>

#include "kernels/axis.hpp"
#include "kernels/epilogue.hpp"
#include "kernels/window.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// x is [batch, input..., input_channels], w is [output_channels, kernel..., input_channels /
/// groups] and y is [batch, output..., output_channels]. `groups` divides both channel counts.
/// All three kernels take the shape of the forward convolution. Padding is zeros.
struct ConvShape {
  std::int64_t batch;
  std::int64_t input_channels;
  std::int64_t output_channels;
  std::int64_t groups;
  Window window;
};

/// (x, w, bias) -> y, then the epilogue. The bias is [output_channels], or null.
ScratchKernel conv_kernel(DType dtype, const ConvShape& shape, Epilogue epilogue);

/// (dy, w) -> dx, which is also the transposed convolution of dy. Positions that no window reads
/// get 0.
ScratchKernel conv_input_gradient_kernel(DType dtype, const ConvShape& shape);

/// (dy, x) -> dw.
ScratchKernel conv_weight_gradient_kernel(DType dtype, const ConvShape& shape);

}  // namespace pullback::kernels
