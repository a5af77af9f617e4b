// The geometry of a sliding window, shared by convolution and pooling.
#pragma once

#include <cstdint>
#include <vector>

namespace pullback::kernels {

/// One spatial axis. Tap t of output position o reads input position
/// o * stride + t * dilation - pad_before; a position outside [0, input) is padding. Kernels take
/// `output` as given, so windows may stop short of the padded end or, in ceil mode, hang over it.
struct WindowAxis {
  std::int64_t input;
  std::int64_t output;
  std::int64_t kernel;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;

  bool operator==(const WindowAxis&) const = default;
};

/// Any number of spatial axes, outermost first.
using Window = std::vector<WindowAxis>;

}  // namespace pullback::kernels
