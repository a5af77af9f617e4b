// The matrix products of one block, a plane at a time. Each is small enough for the L1 cache.
#pragma once

#include <cstdint>

#include "kernels/winograd/prefetcher.hpp"
#include "kernels/winograd/transform.hpp"

namespace pullback::kernels::winograd {

/// c = a b, or c += a b, in each plane. The rows of b and c are used up to whole vectors.
struct PlaneProducts {
  std::int64_t rows, columns, depth;
  Planes a, b, c;
  /// Whether a is [depth, rows].
  bool transposed;
  bool accumulate;
};

/// Advances the prefetchers once for each plane.
using MultiplyPlanes = void (*)(const PlaneProducts& products, Prefetchers& prefetchers);

/// For the SIMD target in use.
MultiplyPlanes plane_multiplier();

}  // namespace pullback::kernels::winograd
