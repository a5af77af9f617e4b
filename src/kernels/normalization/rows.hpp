// Layer and RMS normalisation, over rows of adjacent elements.
#pragma once

#include <cstdint>

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

struct RowNormalization {
  std::int64_t length;
  double epsilon;
  /// Whether the row's mean is subtracted.
  bool centered;
};

/// (x, scale, bias) -> y, which may be x. Scale and bias have a row's length, or are null.
Kernel normalization_kernel(DType dtype, std::int64_t rows, RowNormalization how);

/// (dy, x, scale) -> (dx, dscale, dbias), where dx may be dy. The statistics are computed again,
/// while the row is in the cache.
ScratchKernel normalization_backward_kernel(DType dtype, std::int64_t rows, RowNormalization how);

/// The same for one row. `backward` adds to dscale and dbias.
template <class T>
struct NormalizationRoutines {
  void (*forward)(const RowNormalization& how, const T* x, const T* scale, const T* bias, T* y);
  void (*backward)(const RowNormalization& how, const T* dy, const T* x, const T* scale, T* dx,
                   T* dscale, T* dbias);
};

/// The routines for float or double on the SIMD target in use.
template <class T>
const NormalizationRoutines<T>& normalization_routines();

}  // namespace pullback::kernels
