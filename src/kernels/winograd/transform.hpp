// The transforms between tiles and planes. With d a 6x6 patch of the input and g a filter, a 4x4
// tile of the result is A' ((G g G') . (B' d B)) A, where . multiplies element by element and sums
// over channels. Each of those 36 elements, for all tiles and channels, is a plane.
#pragma once

#include <cstdint>

#include "kernels/winograd/tiling.hpp"

namespace pullback::kernels::winograd {

inline constexpr std::int64_t plane_count = 36;

/// The most channels that a transform takes at once.
inline constexpr std::int64_t most_block_channels = 512;

/// Channel c of tile t of a block lies at data[plane * stride + t * pitch + c].
struct Planes {
  float* data;
  std::int64_t stride;
  std::int64_t pitch;
};

/// Transforms a block of tiles. Rows of the planes are filled up to whole vectors with zeros.
using ToPlanes = void (*)(const Tiling& tiling, const float* source, TileBlock block,
                          Planes planes);

/// Transforms a block back and adds the bias, which may be null. Returns false if a value may be
/// NaN or infinite.
using FromPlanes = bool (*)(Planes planes, const float* bias, const Tiling& tiling, float* target,
                            TileBlock block);

struct Transforms {
  ToPlanes from_patches;  ///< B' d B
  ToPlanes from_filters;  ///< G g G'
  ToPlanes from_tiles;    ///< A y A'
  FromPlanes to_tiles;    ///< A' m A
  FromPlanes to_filters;  ///< G' m G
  /// Adds `rows` rows that lie `stride` apart to `sums`, in order. Returns false if a sum may be
  /// NaN or infinite.
  bool (*add_rows)(const float* source, std::int64_t rows, std::int64_t stride, std::int64_t count,
                   float* sums);
  /// Pitches must be multiples of this.
  std::int64_t lanes;
};

/// For the SIMD target in use.
const Transforms& transforms();

}  // namespace pullback::kernels::winograd
