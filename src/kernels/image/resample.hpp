// Weighted sums of a few elements each: separable resampling, and interpolation at any points.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/tiling/axis.hpp"
#include "pullback/dim.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

struct WeightedTap {
  std::int64_t index;
  double weight;
};

/// A sparse linear map along one axis: result position o is the weighted sum over `taps[o]`.
struct Resampling {
  std::int64_t axis;
  std::int64_t input;
  std::vector<std::vector<WeightedTap>> taps;
};

Resampling transposed(const Resampling& map);

/// (x) -> y, after at least one map, each along an axis of its own. A position without taps gets
/// `fill`. For integers, each position may only have one tap, of weight 1.
ScratchKernel resample_kernel(DType dtype, Ints shape, std::vector<Resampling> maps, double fill);

struct BlendShape {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t points;
  std::int64_t taps;
};

/// (table [rows, columns], int64 indices [points, taps], weights [points, taps]) -> [points,
/// columns], the weighted sum of rows. Negative indices are skipped; one beyond the table throws.
Kernel blend_rows_kernel(DType dtype, const BlendShape& shape);

}  // namespace pullback::kernels
