#include "kernels/winograd/repair.hpp"

#include <cmath>

namespace pullback::kernels::winograd {
namespace {

// Both sums stop at a NaN, so a model that has diverged runs about as fast as one that has not.
// The padding of x takes part as zeros. What lies around dy is no term at all.

double window_sum(const Operands& operands, const float* image, const float* filters,
                  std::int64_t n, std::int64_t y, std::int64_t x, std::int64_t channel,
                  double sum) {
  const Tiling& patches = operands.left;
  const Tiling& w = operands.right;
  const TileBlock filter_block = operands.right_block({channel, 1}, {0, patches.channels});
  const std::int64_t filter_step = operands.pass == Pass::forward ? 1 : w.image_stride;
  for (std::int64_t tap = 0; tap < 9; ++tap) {
    const std::int64_t row = y + tap / 3 + patches.down.origin;
    const std::int64_t column = x + tap % 3 + patches.across.origin;
    const float* const pixel =
        patches.holds(row, column) ? image + patches.offset(n, row, column) : nullptr;
    if (pixel == nullptr && !is_forward(operands.pass)) continue;
    const float* const filter = filters + w.offset(filter_block.tiles.begin, tap / 3, tap % 3) +
                                filter_block.channels.begin;
    for (std::int64_t k = 0; k < patches.channels; ++k) {
      sum += (pixel != nullptr ? pixel[k] : 0.0) * filter[k * filter_step];
      if (std::isnan(sum)) return sum;
    }
  }
  return sum;
}

double tap_sum(const Operands& operands, const float* dy, const float* image, std::int64_t filter,
               std::int64_t tap_y, std::int64_t tap_x, std::int64_t channel) {
  const Tiling& tiles = operands.left;
  const Tiling& patches = operands.right;
  double sum = 0;
  for (std::int64_t n = 0; n < tiles.images; ++n) {
    for (std::int64_t y = 0; y < tiles.down.extent; ++y) {
      for (std::int64_t x = 0; x < tiles.across.extent; ++x) {
        const std::int64_t row = y + tap_y + patches.down.origin;
        const std::int64_t column = x + tap_x + patches.across.origin;
        const double pixel =
            patches.holds(row, column) ? image[patches.offset(n, row, column) + channel] : 0.0;
        sum += pixel * dy[tiles.offset(n, y, x) + filter];
        if (std::isnan(sum)) return sum;
      }
    }
  }
  return sum;
}

}  // namespace

void repair(const Operands& operands, const float* left, const float* right, const float* bias,
            float* result, TileBlock block) {
  const auto repair_run = [&](std::int64_t n, std::int64_t y, std::int64_t first,
                              std::int64_t pixels) {
    for (std::int64_t x = first; x < first + pixels; ++x) {
      float* const pixel = result + operands.result.offset(n, y, x);
      for (std::int64_t i = 0, c = block.channels.begin; i < block.channels.size; ++i, ++c) {
        if (std::isfinite(pixel[c])) continue;
        pixel[c] = static_cast<float>(
            operands.pass == Pass::weight_gradient
                ? tap_sum(operands, left, right, n, y, x, c)
                : window_sum(operands, left, right, n, y, x, c, bias != nullptr ? bias[c] : 0));
      }
    }
  };
  for_each_pixel_run(operands.result, block.tiles, repair_run);
}

}  // namespace pullback::kernels::winograd
