// Channels-last images cut into tiles. Filters count as images too: each is one tile of 3x3 pixels.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/tiling/partition.hpp"

namespace pullback::kernels::winograd {

/// A tile of the result depends on a filter and on a patch of the input. Patches overlap.
inline constexpr std::int64_t tile_side = 4;
inline constexpr std::int64_t filter_side = 3;
inline constexpr std::int64_t patch_side = tile_side + filter_side - 1;

struct TiledAxis {
  std::int64_t extent;
  /// Elements from a pixel to the next. Negative for an axis that is read backwards.
  std::int64_t stride;
  std::int64_t tiles = 1;
  /// Where the first tile begins. Pixels outside the extent are read as zeros, and not written.
  std::int64_t origin = 0;
};

/// Tiles begin `tile_side` pixels apart, and are numbered by image, then row, then column. Channels
/// are adjacent.
struct Tiling {
  /// Of tiles, patches or filters.
  std::int64_t side;
  std::int64_t images;
  std::int64_t image_stride;
  TiledAxis down;
  TiledAxis across;
  std::int64_t channels;
  /// The element at which pixel (0, 0) of the first image lies.
  std::int64_t start = 0;

  std::int64_t tiles() const { return images * down.tiles * across.tiles; }

  std::int64_t offset(std::int64_t image, std::int64_t y, std::int64_t x) const {
    return start + image * image_stride + y * down.stride + x * across.stride;
  }

  bool holds(std::int64_t y, std::int64_t x) const {
    return y >= 0 && y < down.extent && x >= 0 && x < across.extent;
  }
};

/// The first pixel of a tile, and of the tiles after it in turn.
struct TileCursor {
  TileCursor(const Tiling& tiling, std::int64_t tile)
      : image(tile / (tiling.across.tiles * tiling.down.tiles)),
        y(tiling.down.origin + tile / tiling.across.tiles % tiling.down.tiles * tile_side),
        x(tiling.across.origin + tile % tiling.across.tiles * tile_side) {}

  void advance(const Tiling& tiling) {
    x += tile_side;
    if (x < tiling.across.origin + tiling.across.tiles * tile_side) return;
    x = tiling.across.origin;
    y += tile_side;
    if (y < tiling.down.origin + tiling.down.tiles * tile_side) return;
    y = tiling.down.origin;
    ++image;
  }

  std::int64_t image, y, x;
};

/// Some channels of some tiles.
struct TileBlock {
  Range tiles;
  Range channels;
};

/// Calls `body(image, y, x, pixels)` for runs along a row that cover the pixels of these tiles
/// once. The tiling must begin at pixel (0, 0).
template <class Body>
void for_each_pixel_run(const Tiling& tiling, Range tiles, const Body& body) {
  for (std::int64_t tile = tiles.begin, end = tile + tiles.size; tile < end;) {
    const TileCursor at(tiling, tile);
    const std::int64_t count = std::min(end - tile, tiling.across.tiles - at.x / tile_side);
    const std::int64_t pixels = std::min(count * tile_side, tiling.across.extent - at.x);
    for (std::int64_t y = at.y; y < std::min(at.y + tile_side, tiling.down.extent); ++y) {
      body(at.image, y, at.x, pixels);
    }
    tile += count;
  }
}

}  // namespace pullback::kernels::winograd
