#include "kernels/image/suppression.hpp"

#include <algorithm>

#include "core/dispatch.hpp"

namespace pullback::kernels {
namespace {

template <class T>
struct BoxSide {
  T low, high;

  T length() const { return high - low; }
  T overlap(const BoxSide& other) const {
    return std::max(T{0}, std::min(high, other.high) - std::max(low, other.low));
  }
};

template <class T>
BoxSide<T> box_side(const T* box, int axis, bool centered) {
  const T a = centered ? box[axis] - box[axis + 2] / 2 : box[axis];
  const T b = centered ? box[axis] + box[axis + 2] / 2 : box[axis + 2];
  return {std::min(a, b), std::max(a, b)};
}

template <class T>
T intersection_over_union(const T* a, const T* b, bool centered) {
  T shared = 1;
  T area_a = 1;
  T area_b = 1;
  for (const int axis : {0, 1}) {
    const BoxSide<T> side_a = box_side(a, axis, centered);
    const BoxSide<T> side_b = box_side(b, axis, centered);
    shared *= side_a.overlap(side_b);
    area_a *= side_a.length();
    area_b *= side_b.length();
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

// The result's row holds the candidates, and those that are kept move to its front.
template <class T>
void suppress_row(const SuppressionShape& shape, const Buffers& buffers, std::int64_t row) {
  const T* boxes = buffers.input<T>(0) + row / shape.classes * shape.boxes * 4;
  const T* scores = buffers.input<T>(1) + row * shape.boxes;
  const std::int64_t max_boxes = *buffers.input<std::int64_t>(2);
  const T iou_threshold = *buffers.input<T>(3);
  const T score_threshold = *buffers.input<T>(4);
  std::int64_t* order = buffers.output<std::int64_t>() + row * shape.boxes;

  std::int64_t candidates = 0;
  for (std::int64_t box = 0; box < shape.boxes; ++box) {
    if (scores[box] > score_threshold) order[candidates++] = box;
  }
  std::sort(order, order + candidates, [&](std::int64_t a, std::int64_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  std::int64_t kept = 0;
  for (std::int64_t i = 0; i < candidates && kept < max_boxes; ++i) {
    const auto covers = [&](std::int64_t other) {
      return intersection_over_union(boxes + 4 * order[i], boxes + 4 * other, shape.centered) >
             iou_threshold;
    };
    if (std::none_of(order, order + kept, covers)) order[kept++] = order[i];
  }
  std::fill(order + kept, order + shape.boxes, -1);
}

}  // namespace

Kernel suppression_kernel(DType dtype, const SuppressionShape& shape) {
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    return [shape](const Buffers& buffers) {
      parallel_for(shape.batch * shape.classes, shape.boxes, [&](auto begin, auto end) {
        for (std::int64_t row = begin; row < end; ++row) suppress_row<T>(shape, buffers, row);
      });
    };
  });
}

}  // namespace pullback::kernels
