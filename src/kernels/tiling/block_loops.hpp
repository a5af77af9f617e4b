// The SIMD loops over blocks of float32 and float64.
#pragma once

#include "kernels/tiling/block.hpp"

namespace pullback::kernels {

/// Elements are combined pairwise, above short chains.
template <class T>
struct BlockFolds {
  /// Of x. NaN propagates.
  BlockFold<T> sum, prod, max, min;
  /// The sums of x - center and of its square.
  BlockFold<T> moments;
  /// The sums of dy and of dy * (x - center).
  BlockFold<T> gradients;
  /// The sum of exp(x - center). Its terms go to y, unless that is null.
  BlockFold<T> exponentials;
};

template <class T>
struct BlockMaps {
  /// scale * x.
  BlockMap<T> scale;
  /// scale * x + bias.
  BlockMap<T> affine;
  /// scale * (x - center) + bias.
  BlockMap<T> centered_affine;
  /// gain * (dy + scale * (x - center) + bias).
  BlockMap<T> corrected_gradient;
};

/// The loops of the SIMD target in use.
template <class T>
const BlockFolds<T>& block_folds();
template <class T>
const BlockMaps<T>& block_maps();

}  // namespace pullback::kernels
