// A gather over channels-last images with its padding resolved: each row of the target is cut into
// runs of positions that read the same taps, and taps in the padding are left out.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/conv/phases.hpp"

namespace pullback::kernels {

constexpr int sliding_taps = 3;

/// All offsets count elements.
struct StencilTap {
  std::int64_t source;
  /// The tap's index in the kernel, times the channels.
  std::int64_t weight;
};

/// For j below `count`, the target at `target + j * target_step` reads the source at
/// `tap.source + j * source_step`. Both are relative to the row.
struct StencilRun {
  std::int64_t target;
  std::int64_t count;
  std::vector<StencilTap> taps;
  /// The taps come in groups of `sliding_taps`, within which they lie `source_step` apart.
  bool slides = false;
};

struct Stencil {
  struct Row {
    std::int64_t source;
    /// An index of `patterns`.
    std::size_t pattern;
  };

  /// The rows of one image of the target, which are adjacent.
  std::vector<Row> rows;
  std::vector<std::vector<StencilRun>> patterns;
  std::int64_t row_size;
  std::int64_t source_image_size;
  std::int64_t source_step;
  std::int64_t target_step;
  std::int64_t channels;
  /// Where a row's reading ends at most, and so what the next one reads first begins.
  std::int64_t reach = 0;
  /// How many times larger the source is than the target, or 0 if nothing is to be prefetched.
  std::int64_t lookahead_ratio = 0;
};

/// Each position of the target has `channels` elements, and each of the source `source_channels`.
Stencil make_stencil(std::vector<GatherAxis> axes, std::int64_t channels,
                     std::int64_t source_channels);

}  // namespace pullback::kernels
