// The SIMD loops over one row of a stencil. Vectors run along the channels.
#pragma once

#include <optional>

#include "kernels/conv/stencil.hpp"
#include "kernels/gemm/tiles.hpp"

namespace pullback::kernels {

template <class T>
struct StencilWeights {
  /// [taps, channels]
  const T* taps;
  /// [channels], or null.
  const T* bias;
  std::optional<Clamp<T>> clamp;
};

/// `source` is one image, and `target` is that row of it.
template <class T>
struct StencilLoops {
  /// target = clamp(bias + the sum over taps of weight times source).
  void (*weigh)(const Stencil& stencil, const Stencil::Row& row, const T* source,
                const StencilWeights<T>& weights, T* target);
  /// sums[tap, channel] += the sum over positions of target times source.
  void (*correlate)(const Stencil& stencil, const Stencil::Row& row, const T* source,
                    const T* target, T* sums);
};

/// The loops for float or double on the SIMD target in use.
template <class T>
const StencilLoops<T>& stencil_loops();

}  // namespace pullback::kernels
