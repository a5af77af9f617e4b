// Discrete Fourier transforms along one axis.
#pragma once

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// The signal is real or complex, and of a real one's spectrum only the first half is stored.
struct Fourier {
  bool is_real;
  /// From the spectrum to the signal.
  bool is_inverse;
  /// Of the signal, without the two parts of a complex number.
  AroundAxis shape;
  /// A factor of the result.
  double scale;
};

ScratchKernel fourier_kernel(DType dtype, const Fourier& transform, int threads);

}  // namespace pullback::kernels
