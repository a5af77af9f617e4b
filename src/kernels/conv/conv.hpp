// Channels-last convolution (cross-correlation) and its two gradients, over float32 and float64.
#pragma once

#include <cstdint>

#include "kernels/tiling/axis.hpp"
#include "kernels/tiling/window.hpp"
#include "pullback/dtype.hpp"
#include "pullback/kernel.hpp"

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

  bool operator==(const ConvShape&) const = default;
};

/// The positions in one window.
std::int64_t tap_count(const ConvShape& shape);

/// Whether there are several groups, each of one input and one output channel.
bool is_depthwise(const ConvShape& shape);

/// Whether it is that, or has groups so narrow that a matrix product would waste SIMD lanes.
bool runs_as_stencil(DType dtype, const ConvShape& shape);

/// (x, w, bias) -> y, then the epilogue, on up to `threads` threads. The bias is [output_channels],
/// or null.
ScratchKernel conv_kernel(DType dtype, const ConvShape& shape, Epilogue epilogue, int threads);

/// The same for weights that are in the order in which they are read. Those of a stencil are
/// [(tap, input channel), output channel]. Others come from `packing_kernel`, with such a matrix
/// for each group. If `adds`, which is not for a stencil, a fourth input of the shape of y is added
/// too. It may be the memory of y.
ScratchKernel packed_conv_kernel(DType dtype, const ConvShape& shape, bool adds, Epilogue epilogue,
                                 int threads);

/// (dy, w) -> dx, which is also the transposed convolution of dy. Positions that no window reads
/// get 0.
ScratchKernel conv_input_gradient_kernel(DType dtype, const ConvShape& shape, int threads);

/// (dy, x) -> dw.
ScratchKernel conv_weight_gradient_kernel(DType dtype, const ConvShape& shape, int threads);

}  // namespace pullback::kernels
