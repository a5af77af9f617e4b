// A batch norm in training together with the maxima after it: relu, maxout and max pooling, in that
// order and each optional. The normalised tensor and its gradient never reach memory. For
// channels-last float32.
#pragma once

#include "kernels/pool/pool.hpp"
#include "kernels/tiling/axis.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

inline constexpr std::int64_t most_normalized_groups = 4;

struct NormalizedMax {
  /// Of x. The windows must tile the image without padding; with no axes, nothing is pooled.
  PoolShape pool;
  bool relu = false;
  /// 1 for no maxout.
  std::int64_t groups = 1;
  bool share_ties = false;
};

/// (x, mean, multiplier, bias) -> the maxima of multiplier[c] * (x - mean[c]) + bias[c], then the
/// epilogue.
ScratchKernel normalized_max_kernel(const NormalizedMax& layer, Epilogue epilogue);

/// (x, mean, multiplier, bias, dy, scale, deviation) -> (dx, dscale, dbias), where mean and
/// deviation are those of x. dx may be the memory of x.
ScratchKernel normalized_max_backward_kernel(const NormalizedMax& layer);

}  // namespace pullback::kernels
