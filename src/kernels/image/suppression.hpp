// Greedy non-maximum suppression, over float32 and float64.
#pragma once

#include <cstdint>

#include "pullback/dtype.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

struct SuppressionShape {
  std::int64_t batch;
  std::int64_t classes;
  std::int64_t boxes;
  /// Whether a box is a centre and extents rather than two opposite corners.
  bool centered;
};

/// (boxes [batch, boxes, 4], scores [batch, classes, boxes], and the scalars int64 max_boxes,
/// iou_threshold and score_threshold) -> int64 [batch, classes, boxes]: the kept boxes, best first,
/// then -1. Of equal scores the earlier box wins, and a NaN score is never kept.
Kernel suppression_kernel(DType dtype, const SuppressionShape& shape);

}  // namespace pullback::kernels
