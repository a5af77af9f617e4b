// Per-channel scaling and statistics over float32 and float64, in either layout. The axis is the
// channel axis. Sums are wide or pairwise, in an order that the shape decides.
#pragma once

#include <cmath>
#include <optional>

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// (x, scale, bias) -> scale[c] * x + bias[c], then the epilogue. May run in place.
Kernel affine_channel_kernel(DType dtype, AroundAxis shape, Epilogue epilogue);

/// (x, center, scale, bias) -> scale[c] * (x - center[c]) + bias[c], then the epilogue. May run in
/// place.
Kernel centered_affine_kernel(DType dtype, AroundAxis shape, Epilogue epilogue);

/// (x) -> the mean and the biased, centred variance of each channel. With an epsilon, also the
/// deviation, sqrt(variance + epsilon), which is in range even where the variance is not.
ScratchKernel channel_moments_kernel(DType dtype, AroundAxis shape,
                                     std::optional<double> epsilon = {});

/// The coefficients of a batch norm's dx = gain * (dy + slope * (x - mean) + offset), by channel.
template <class T>
struct GradientCorrection {
  /// Starts from sum(dy) in `offset` and sum(dy (x - mean)) in `slope`, over `count` values, and
  /// writes dscale and dbias as outputs 1 and 2. With r = 1 / deviation:
  ///   dbias = sum(dy), dscale = r sum(dy (x - mean)),
  ///   dx = scale r (dy - dbias / count - (x - mean) r dscale / count).
  void from_sums(std::int64_t channels, double count, const T* scale, const T* deviation,
                 const Buffers& buffers) const {
    for (std::int64_t c = 0; c < channels; ++c) {
      const double r = 1.0 / deviation[c];
      buffers.output<T>(1)[c] = count == 0 ? 0 : static_cast<T>(slope[c] * r);
      buffers.output<T>(2)[c] = offset[c];
      gain[c] = static_cast<T>(scale[c] * r);
      offset[c] = static_cast<T>(-offset[c] / count);
      slope[c] = static_cast<T>(-slope[c] * r * r / count);
    }
  }

  T *offset, *slope, *gain;
};

/// (dy, x, scale, mean, deviation) -> (dx, dscale, dbias) of a batch norm that normalised x by its
/// own mean and deviation. dx may be the memory of dy.
ScratchKernel batch_norm_backward_kernel(DType dtype, AroundAxis shape);

}  // namespace pullback::kernels
