// Softmax of rows of adjacent elements, and the gradients that need it.
#pragma once

#include <cstdint>

namespace pullback::kernels {

/// log(sum(exp(x))) = maximum + log1p(rest). The largest term, 1, is left out of the sum, where it
/// would round the others away.
template <class T>
struct ExponentialSum {
  T maximum, rest;
};

/// Rows up to this length each get a lane of a vector.
inline constexpr std::int64_t longest_short_row = 48;

/// A row's result may be the memory of one of its inputs.
template <class T>
struct SoftmaxRoutines {
  void (*exponential_sums)(const T* x, std::int64_t rows, std::int64_t length,
                           ExponentialSum<T>* sums);
  /// Row r of y = factors[r * factor_stride] * softmax(row r of x).
  void (*softmax)(const T* x, T* y, std::int64_t rows, std::int64_t length, const T* factors,
                  std::int64_t factor_stride);
  /// For one row, from the result y of softmax or of log_softmax. The exact dx sums to 0, and the
  /// largest probability takes up what rounding leaves, so it is right even where that rounds to 1.
  using Backward = void (*)(const T* dy, const T* y, T* dx, std::int64_t length);
  Backward softmax_backward, log_softmax_backward;
  /// The sum of a row.
  T (*sum)(const T* x, std::int64_t length);
};

/// The routines for float or double on the SIMD target in use.
template <class T>
const SoftmaxRoutines<T>& softmax_routines();

}  // namespace pullback::kernels
