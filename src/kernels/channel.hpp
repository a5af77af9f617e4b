// Per-channel scaling and statistics over float32 and float64, in either layout. The axis is the
// channel axis. Sums are wide or pairwise, in an order that the shape decides.
#pragma once

#include "kernels/axis.hpp"
#include "kernels/epilogue.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// (x, scale, bias) -> scale[c] * x + bias[c], then the epilogue. May run in place.
Kernel affine_channel_kernel(DType dtype, AroundAxis shape, Epilogue epilogue);

/// (x, center, scale, bias) -> scale[c] * (x - center[c]) + bias[c], then the epilogue. May run in
/// place.
Kernel centered_affine_kernel(DType dtype, AroundAxis shape, Epilogue epilogue);

/// (x) -> the mean and the biased, centred variance of each channel.
ScratchKernel channel_moments_kernel(DType dtype, AroundAxis shape);

/// (dy, x, scale, mean, variance) -> (dx, dscale, dbias) of a batch norm that normalised x by its
/// own mean and variance. dx may be the memory of dy.
ScratchKernel batch_norm_backward_kernel(DType dtype, AroundAxis shape, double epsilon);

}  // namespace pullback::kernels
