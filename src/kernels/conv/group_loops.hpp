// The SIMD loops of a stencil whose channels mix within groups that fit in a vector. Each channel
// of a group is spread over the group's lanes in turn, so all lanes work however narrow the groups
// are.
#pragma once

#include <array>

#include "kernels/conv/stencil_loops.hpp"

namespace pullback::kernels {

struct GroupLanes {
  static constexpr std::size_t most_lanes = 16;
  /// Some whole groups. Vectors from these channels on lie within a position, and hold them.
  struct Chunk {
    std::int64_t source, target;
    /// For each lane of the target: the lane of the source at which its group begins.
    std::array<std::int32_t, most_lanes> origins;
    /// 1 for the lanes of the target that belong to it, else 0.
    std::array<float, most_lanes> is_own;
  };

  /// The channels of the source in one group.
  std::int64_t inputs;
  std::vector<Chunk> chunks;
};

/// As `StencilLoops`, with weights and sums of [taps, inputs, channels].
struct GroupLoops {
  std::int64_t lanes;
  void (*weigh)(const GroupLanes& groups, const Stencil& stencil, const Stencil::Row& row,
                const float* source, const StencilWeights<float>& weights, float* target);
  void (*correlate)(const GroupLanes& groups, const Stencil& stencil, const Stencil::Row& row,
                    const float* source, const float* target, float* sums);
};

/// On the SIMD target in use.
const GroupLoops& narrow_group_loops();

}  // namespace pullback::kernels
