// The real Schur form, and the equations that are easy in it.
#pragma once

#include <complex>
#include <cstdint>

#include "kernels/linalg/matrix_batch.hpp"
#include "kernels/linalg/square_matrix.hpp"

namespace pullback::kernels {

/// Where a `Schur` lies in the workspace.
struct SchurLayout {
  SchurLayout(BatchPlan& plan, std::int64_t order);

  int n, work_length, integer_length;
  WorkArray<double> t, q, spare, vectors, work;
  WorkArray<int> integers;
};

/// a = d q t q' inverse(d), where d balances a, q is orthogonal and t is upper triangular but for a
/// block of two rows for each pair of complex eigenvalues. If a is block upper triangular, its
/// blocks are reduced apart.
class Schur {
 public:
  /// Loads a row-major matrix into t. It is transposed if that makes it upper triangular.
  template <class T>
  Schur(const SchurLayout& layout, const MatrixTask& task, const T* a) : Schur(layout, task) {
    t.load(a);
    is_transposed = t.all_pairs([](double above, double) { return above == 0; });
    if (is_transposed) t.load(a, true);
  }

  /// Reduces t, and returns whether that converged.
  bool reduce();

  /// The rows of the diagonal block that starts at row i: 1 or 2.
  int block_size(int i) const { return i + 1 < t.n && t(i + 1, i) != 0 ? 2 : 1; }
  /// The eigenvalue of that block whose imaginary part is not negative.
  std::complex<double> eigenvalue(int i) const;
  /// The largest magnitude of an eigenvalue, as of the reduction.
  double radius() const { return radius_; }
  /// Whether the eigenvalue of that block is real, or the rounding of the reduction hides if it is.
  bool is_real(int i) const;
  /// Whether it is a diagonal element of a, and so presumably free of that rounding.
  bool is_exact(int i) const;

  /// Moves the eigenvalues within `bound` of 0 to the end. Returns how many others there are, or -1
  /// if the two kinds are too close to part.
  int move_zeros_last(double bound);

  /// Replaces the first `order` rows of t by those of its principal square root. The other rows
  /// must be 0.
  void take_root(int order);
  /// Replaces c by the x with t x + x t = c.
  void solve_sylvester(SquareMatrix c) const;

  /// Take x from the basis of a to that of t, and back.
  void to_basis(SquareMatrix x) const;
  void from_basis(SquareMatrix x) const;

  SquareMatrix t;
  bool is_transposed = false;
  /// Whether a is symmetric, which makes t diagonal.
  bool is_symmetric = false;

 private:
  Schur(const SchurLayout& layout, const MatrixTask& task);
  void solve_block_column(double* x, int rows, int column) const;

  const SchurLayout& layout_;
  SquareMatrix q_, spare_;
  double *diagonal_, *scales_, *real_, *imaginary_, *work_;
  int* integers_;
  double radius_ = 0;
};

}  // namespace pullback::kernels
