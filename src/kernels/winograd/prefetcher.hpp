// A transform does too little arithmetic to hide the wait for its pixels, and visits them in an
// order that the processor does not foresee. So they are fetched during the products before it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "kernels/winograd/tiling.hpp"

namespace pullback::kernels::winograd {

inline constexpr std::int64_t line_floats = 64 / sizeof(float);

/// Asks for the pixels of a block in equal instalments, which are counted in rows of a tile.
class BlockPrefetcher {
 public:
  BlockPrefetcher(const Tiling& tiling, const float* data, TileBlock block,
                  std::int64_t instalments)
      : tiling_(tiling),
        data_(data + block.channels.begin),
        channels_(block.channels.size),
        at_(tiling, block.tiles.begin),
        overlap_(std::max<std::int64_t>(0, tiling.side - tile_side)),
        tiles_(tiling.images * tiling.image_stride > cached_floats ? block.tiles.size : 0),
        instalment_(divide_up(tiles_ * (tiling.side - overlap_), instalments)) {}

  void advance() {
    const std::int64_t down = tiling_.down.stride, across = tiling_.across.stride;
    for (std::int64_t left = instalment_; left > 0;) {
      if (rows_ <= 0 && !enter_tile()) return;
      for (; rows_ > 0 && left > 0; --rows_, --left, row_ += down) {
        for (std::int64_t c = 0; c < channels_; c += line_floats) {
          for (std::int64_t x = 0; x < columns_; ++x) {
            __builtin_prefetch(data_ + (row_ + c + x * across), 0, 2);
          }
        }
      }
    }
  }

 private:
  /// A tensor up to this size is likely to be in the L2 cache already.
  static constexpr std::int64_t cached_floats = 100'000;

  /// Moves on to those pixels of the next tile that did not come with its neighbours.
  bool enter_tile() {
    if (tiles_ == 0) return false;
    const std::int64_t y = at_.y > 0 ? at_.y + overlap_ : 0, x = at_.x > 0 ? at_.x + overlap_ : 0;
    row_ = tiling_.offset(at_.image, y, x);
    rows_ = std::min(at_.y + tiling_.side, tiling_.down.extent) - y;
    columns_ = std::min(at_.x + tiling_.side, tiling_.across.extent) - x;
    at_.advance(tiling_);
    --tiles_;
    return true;
  }

  const Tiling& tiling_;
  const float* data_;
  std::int64_t channels_;
  TileCursor at_;
  std::int64_t overlap_, tiles_, instalment_;
  /// What is left of the current tile: its offset and its extents.
  std::int64_t row_ = 0, rows_ = 0, columns_ = 0;
};

/// For the next blocks of the left operand, the right operand and the result.
using Prefetchers = std::array<std::optional<BlockPrefetcher>, 3>;

}  // namespace pullback::kernels::winograd
