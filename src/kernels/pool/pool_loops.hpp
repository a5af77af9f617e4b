// What the planner of a pooling hands to the SIMD code.
#pragma once

#include <cstdint>

namespace pullback::kernels {

/// The taps of one window that lie inside the image: `origin` plus each of `tap_count` offsets,
/// which begin at index `first_tap` of a table that all windows share.
struct PoolWindow {
  std::int64_t origin;
  std::int64_t first_tap;
  std::int64_t tap_count;
  /// What an average divides by; at least 1.
  std::int64_t divisor;
};

/// Some consecutive windows of one image, and some adjacent channels of them.
template <class T>
struct PoolBlock {
  const PoolWindow* windows;
  std::int64_t window_count;
  const std::int64_t* taps;
  std::int64_t channels;
  /// The distance between two windows' values in a pooled tensor.
  std::int64_t stride;
  /// The kernel's operands. Images start at the block's first channel; pooled tensors at its first
  /// window too.
  const T* inputs[2];
  T* output;
  /// Whether a backward loop adds to its output. If not, it overwrites each tap.
  bool accumulate;
};

template <class T>
struct PoolLoops {
  using Loop = void (*)(const PoolBlock<T>& block);
  Loop max, max_backward, max_select, average, average_backward;
};

/// The loops for float or double on the SIMD target in use.
template <class T>
const PoolLoops<T>& pool_loops();

}  // namespace pullback::kernels
