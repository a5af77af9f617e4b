// Exact scaling by powers of two, which keeps a factorisation of huge or tiny numbers in range.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "kernels/linalg/matrix_batch.hpp"

namespace pullback::kernels {

/// Whether a magnitude is so far from 1 that a product of a few like it could leave the range.
template <class T>
bool is_extreme(T magnitude) {
  constexpr T bound = sizeof(T) == sizeof(float) ? T{0x1p32} : static_cast<T>(0x1p120);
  return magnitude > bound || (magnitude < 1 / bound && magnitude > 0);
}

/// The range of the binary exponents of some numbers. Zero, infinity and NaN have none.
struct ExponentRange {
  template <class T>
  void include(T value, int shift = 0) {
    if (value == 0 || !std::isfinite(value)) return;
    const int exponent = std::ilogb(value) + shift;
    low = is_empty ? exponent : std::min(low, exponent);
    high = is_empty ? exponent : std::max(high, exponent);
    is_empty = false;
  }

  int low = 0, high = 0;
  bool is_empty = true;
};

/// std::ldexp, without the call where the power is a float64.
template <class T>
T times_power_of_two(T value, int exponent) {
  if (std::abs(exponent) > 1022) return std::ldexp(value, exponent);
  return static_cast<T>(value * std::bit_cast<double>((std::int64_t{exponent} + 1023) << 52));
}

/// a[i][j] = 2^(rows[i] + columns[j]) b[i][j], where the largest element of each row and column of
/// b is near 1. A matrix of ordinary magnitudes is left as it is.
template <class T>
struct Equilibration {
  Equilibration(BatchPlan& plan, std::int64_t order)
      : n(order),
        rows(plan.reserve<int>(n)),
        columns(plan.reserve<int>(n)),
        largest(plan.reserve<T>(2 * n)) {}

  /// Takes a column-major square matrix from a to b. Returns whether that changed it.
  bool apply(const MatrixTask& task, T* a) const {
    int* row = task[rows];
    int* column = task[columns];
    std::fill_n(row, n, 0);
    std::fill_n(column, n, 0);
    T* of_row = task[largest];
    T* of_column = of_row + n;
    std::fill_n(of_row, 2 * n, T{0});
    for (std::int64_t j = 0; j < n; ++j) {
      for (std::int64_t i = 0; i < n; ++i) of_row[i] = std::max(of_row[i], std::abs(a[j * n + i]));
    }
    // Any element that is not tiny clears its column, since the rows show the huge ones.
    for (std::int64_t j = 0; j < n; ++j) {
      for (std::int64_t i = 0; i < n && (of_column[j] == 0 || is_extreme(of_column[j])); ++i)
        of_column[j] = std::max(of_column[j], std::abs(a[j * n + i]));
    }
    if (std::none_of(of_row, of_row + 2 * n, is_extreme<T>)) return false;
    for (std::int64_t i = 0; i < n; ++i)
      row[i] = of_row[i] == 0 || std::isinf(of_row[i]) ? 0 : std::ilogb(of_row[i]);
    for (std::int64_t j = 0; j < n; ++j, a += n) {
      ExponentRange range;
      for (std::int64_t i = 0; i < n; ++i) range.include(a[i], -row[i]);
      column[j] = range.high;
      for (std::int64_t i = 0; i < n; ++i) a[i] = std::ldexp(a[i], -row[i] - column[j]);
    }
    return true;
  }

  /// det(a) = 2^this det(b).
  int determinant_exponent(const MatrixTask& task) const {
    int total = 0;
    for (std::int64_t i = 0; i < n; ++i) total += task[rows][i] + task[columns][i];
    return total;
  }

  std::int64_t n;
  WorkArray<int> rows, columns;
  WorkArray<T> largest;
};

/// A product, as fraction * 2^exponent so that no partial one overflows.
struct WideProduct {
  void multiply(double factor) {
    int shift = 0;
    fraction = std::frexp(fraction * factor, &shift);
    exponent += shift;
  }

  double fraction = 1;
  int exponent = 0;
};

}  // namespace pullback::kernels
