// The matrix product of one plane, whose operands are small enough for the L1 cache.
#pragma once

#include <cstdint>

namespace pullback::kernels::winograd {

/// c = a b, or c += a b. The rows of b and c are aligned, and are used up to whole vectors.
struct PlaneProduct {
  std::int64_t rows, columns, depth;
  const float* a;
  std::int64_t a_row_stride, a_depth_stride;
  const float* b;
  std::int64_t b_pitch;
  float* c;
  std::int64_t c_pitch;
  bool accumulate;
  /// The operands of the next product lie this many elements on. They are fetched meanwhile.
  std::int64_t a_next, b_next;
};

struct PlaneMultiplier {
  void (*multiply)(const PlaneProduct& product);
  /// Columns are best a multiple of this.
  std::int64_t panel;
};

/// For the SIMD target in use.
PlaneMultiplier plane_multiplier();

}  // namespace pullback::kernels::winograd
