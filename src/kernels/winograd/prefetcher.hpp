// A transform does too little arithmetic to hide the wait for its pixels, and visits them in an
// order that the processor does not foresee. So they are fetched during the products before it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/winograd/tiling.hpp"

namespace pullback::kernels::winograd {

inline constexpr std::int64_t line_floats = 64 / sizeof(float);

/// Asks for the pixels of a block in equal instalments.
class BlockPrefetcher {
 public:
  BlockPrefetcher(const Tiling& tiling, const float* data, TileBlock block,
                  std::int64_t instalments)
      : tiling_(tiling),
        data_(data + block.channels.begin),
        channels_(block.channels.size),
        at_(tiling, block.tiles.begin),
        first_(std::max<std::int64_t>(0, tiling.side - tile_side)),
        row_(at_.y > 0 ? first_ : 0),
        tiles_(block.tiles.size),
        instalment_(divide_up(tiles_ * (tiling.side - first_), instalments)) {}

  void advance() {
    for (std::int64_t i = 0; i < instalment_ && tiles_ > 0;) {
      const std::int64_t y = at_.y + row_;
      if (y >= 0 && y < tiling_.down.extent) {
        const std::int64_t end = std::min(at_.x + tiling_.side, tiling_.across.extent);
        for (std::int64_t x = at_.x > 0 ? at_.x + first_ : 0; x < end; ++x) {
          const float* const pixel = data_ + tiling_.offset(at_.image, y, x);
          for (std::int64_t c = 0; c < channels_; c += line_floats)
            __builtin_prefetch(pixel + c, 0, 2);
        }
        ++i;
      }
      if (++row_ < tiling_.side) continue;
      --tiles_;
      at_.advance(tiling_);
      row_ = at_.y > 0 ? first_ : 0;
    }
  }

 private:
  const Tiling& tiling_;
  const float* data_;
  std::int64_t channels_;
  TileCursor at_;
  /// Where tiles overlap, the rows and columns before this one came with their neighbours.
  std::int64_t first_;
  std::int64_t row_, tiles_, instalment_;
};

}  // namespace pullback::kernels::winograd
