// The SIMD loops of Fourier transforms. They work on blocks [points, 2, width]: the real and the
// imaginary parts of `width` signals, which is one for each lane, or else 1.
#pragma once

#include <cstdint>

#include "kernels/tiling/axis.hpp"

namespace pullback::kernels {

/// The largest prime that a pass can take for its radix.
inline constexpr std::int64_t largest_radix = 61;

/// One pass of Stockham's algorithm, from [radix, groups, stride] to [groups, radix, stride].
template <class T>
struct FourierPass {
  std::int64_t radix, groups, stride;
  /// The complex roots of the radix, then [groups, radix - 1] twiddle factors.
  const T* roots;
};

/// The signals of a tensor [outer, extent, inner, parts], numbered along outer and inner.
struct SignalLayout {
  AroundAxis shape;
  std::int64_t parts;
  /// 2 where real numbers are the real parts of a block's points, not both parts in turn.
  std::int64_t spacing = 1;

  std::int64_t count() const { return shape.outer * shape.inner; }
};

/// The loops that serve either width. Their factors are complex, one for each point.
template <class T>
struct BlockLoops {
  std::int64_t width;
  /// Copies the signals from `first` on to a block, or back. Those past the last are zeros.
  void (*load)(const T* tensor, const SignalLayout& layout, std::int64_t first, T* block);
  void (*store)(const T* block, const SignalLayout& layout, std::int64_t first, T* tensor);
  void (*multiply)(T* block, const T* factors, std::int64_t points);
  /// With a = x[k] and b = conjugate(x[half - k]), makes x[k] = scale (a + b + root[k] (a - b)).
  /// That parts the transforms of a real signal's even and odd samples and joins them, or back.
  void (*untangle)(T* block, const T* roots, std::int64_t half, T scale);
};

template <class T>
struct FourierLoops {
  BlockLoops<T> wide, single;
  void (*scale)(T* values, std::int64_t count, T factor);
  /// These two take wide blocks, and for the inverse conjugate their factors.
  void (*pass)(const FourierPass<T>& pass, const T* from, T* to, bool inverse);
  /// The factors are a block too.
  void (*twist)(T* block, const T* factors, std::int64_t points, bool inverse);
};

template <class T>
const FourierLoops<T>& fourier_loops();

}  // namespace pullback::kernels
