// A convolution or its input gradient along one axis, as a gather: which positions of its source
// each position of its target reads.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/tiling/window.hpp"

namespace pullback::kernels {

/// Target positions that are all read by the same taps. For the j-th of them, tap `taps[i]` reads
/// source position j * source_step + shifts[i], which may be padding. The shifts ascend.
struct StridePhase {
  std::int64_t positions;
  std::vector<std::int64_t> taps;
  std::vector<std::int64_t> shifts;
};

/// Phase p has the target positions p, p + phases.size(), ...
struct GatherAxis {
  std::int64_t source_extent;
  std::int64_t target_extent;
  std::int64_t source_step;
  std::int64_t kernel;
  std::vector<StridePhase> phases;
};

/// y from x.
std::vector<GatherAxis> forward_gather(const Window& window);

/// dx from dy.
std::vector<GatherAxis> backward_gather(const Window& window);

}  // namespace pullback::kernels
