#include "kernels/conv/phases.hpp"

#include <algorithm>

#include "kernels/tiling/offsets.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

std::vector<GatherAxis> forward_gather(const Window& window) {
  std::vector<GatherAxis> axes;
  for (const WindowAxis& axis : window) {
    const StridePhase all{axis.output, strided_offsets(axis.kernel, 1),
                          strided_offsets(axis.kernel, axis.dilation, -axis.pad_before)};
    axes.push_back({axis.input, axis.output, axis.stride, axis.kernel, {all}});
  }
  return axes;
}

std::vector<GatherAxis> backward_gather(const Window& window) {
  std::vector<GatherAxis> axes;
  for (const WindowAxis& axis : window) {
    check_table(std::min(axis.stride, axis.input), sizeof(StridePhase) + axis.kernel);
    axes.push_back({axis.output, axis.input, 1, axis.kernel, {}});
    for (std::int64_t first = 0; first < std::min(axis.stride, axis.input); ++first) {
      StridePhase& phase = axes.back().phases.emplace_back();
      phase.positions = divide_up(axis.input - first, axis.stride);
      for (std::int64_t tap = axis.kernel; tap-- > 0;) {
        const std::int64_t distance = first + axis.pad_before - tap * axis.dilation;
        if (distance % axis.stride != 0) continue;
        phase.taps.push_back(tap);
        phase.shifts.push_back(distance / axis.stride);
      }
    }
  }
  return axes;
}

}  // namespace pullback::kernels
