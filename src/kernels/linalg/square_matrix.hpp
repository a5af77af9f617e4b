// The arithmetic that functions of matrices share. They compute in float64, whatever the dtype.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/lapack.hpp"

namespace pullback::kernels {

/// A view of a column-major square matrix.
struct SquareMatrix {
  double& operator()(std::int64_t i, std::int64_t j) const { return data[j * n + i]; }
  std::int64_t size() const { return std::int64_t{n} * n; }

  /// Reads or writes a row-major matrix, or its transpose.
  template <class T>
  void load(const T* from, bool transpose = false) const {
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t j = 0; j < n; ++j) (*this)(i, j) = from[transpose ? j * n + i : i * n + j];
    }
  }
  template <class T>
  void store(T* to, bool transpose = false) const {
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t j = 0; j < n; ++j)
        to[transpose ? j * n + i : i * n + j] = static_cast<T>((*this)(i, j));
    }
  }

  /// Becomes a b, where either may be transposed first.
  void set_product(SquareMatrix a, SquareMatrix b, bool transpose_a = false,
                   bool transpose_b = false) const {
    blas_multiply(n, n, n, {b.data, n, transpose_b}, {a.data, n, transpose_a}, data, n);
  }

  /// Becomes inverse(a) times itself, and a its factors.
  void divide_by(SquareMatrix a, int* pivots) const {
    int info = 0;
    lapack::getrf<double>(n, n, a.data, n, pivots, info);
    lapack::getrs<double>("N", n, n, a.data, n, pivots, data, n, info, 1);
  }

  /// Becomes inverse(d) a d for the diagonal d of powers of two that evens out its rows and
  /// columns, as variables in different units need. d is the identity if it would gain little.
  void balance(double* d, SquareMatrix spare) const {
    std::copy_n(data, size(), spare.data);
    int low = 0;
    int high = 0;
    int info = 0;
    lapack::dgebal_("S", n, spare.data, n, low, high, d, info, 1);
    if (4 * spare.norm() < norm()) {
      std::copy_n(spare.data, size(), data);
    } else {
      std::fill_n(d, n, 1.0);
    }
  }

  /// Becomes d a inverse(d) for such a d or, with `power` -1, inverse(d) a d.
  void rescale(const double* d, int power) const {
    if (std::count(d, d + n, 1.0) == n) return;
    for (std::int64_t j = 0; j < n; ++j) {
      for (std::int64_t i = 0; i < n; ++i)
        (*this)(i, j) = std::ldexp((*this)(i, j), power * (std::ilogb(d[i]) - std::ilogb(d[j])));
    }
  }

  void add_to_diagonal(double value) const {
    for (std::int64_t i = 0; i < n; ++i) (*this)(i, i) += value;
  }

  /// The 1-norm, after subtracting that multiple of the identity.
  double norm(double shift = 0) const {
    double largest = 0;
    for (std::int64_t j = 0; j < n; ++j) {
      double total = 0;
      for (std::int64_t i = 0; i < n; ++i) total += std::abs((*this)(i, j) - (i == j ? shift : 0));
      largest = std::max(largest, total);
    }
    return largest;
  }

  /// Whether `holds(above, below)` for each element above the diagonal and its mirror image.
  template <class Predicate>
  bool all_pairs(const Predicate& holds) const {
    for (std::int64_t j = 0; j < n; ++j) {
      for (std::int64_t i = 0; i < j; ++i) {
        if (!holds((*this)(i, j), (*this)(j, i))) return false;
      }
    }
    return true;
  }

  double* data;
  int n;
};

}  // namespace pullback::kernels
