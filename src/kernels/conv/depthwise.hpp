// Convolution with one channel per group, or a few, straight from the unpadded image.
#pragma once

#include "kernels/conv/conv.hpp"

namespace pullback::kernels {

/// As in conv.hpp. With `packed`, w is [kernel..., input channels of a group, output channels].
ScratchKernel depthwise_kernel(DType dtype, const ConvShape& shape, bool packed, Epilogue epilogue);
ScratchKernel depthwise_input_gradient_kernel(DType dtype, const ConvShape& shape);
ScratchKernel depthwise_weight_gradient_kernel(DType dtype, const ConvShape& shape);

/// [batch, output..., kernel..., input_channels] -> dx: each position gets the sum of what the
/// windows that read it hold for it.
Kernel fold_windows_kernel(DType dtype, const ConvShape& shape);

}  // namespace pullback::kernels
