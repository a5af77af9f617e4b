// Linear algebra. Matrices are the last two axes; the axes before them are a batch.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `matmul`.
struct MatmulOptions {
  /// Swap the last two axes of that operand first.
  bool transpose_a = false;
  bool transpose_b = false;
  /// One value per column, added to the product.
  Var bias = {};
};

/// The matrix product as in NumPy: batch axes broadcast, and a vector counts as a row on the left
/// and as a column on the right.
Var matmul(Var a, Var b, const MatmulOptions& options = {});

/// A sum of products in NumPy's notation: `einsum("bqd,bkd->bqk", {q, k})`. It may have an
/// ellipsis, repeated labels, and no arrow. Operands are multiplied in pairs, in a greedy order.
Var einsum(std::string_view equation, const std::vector<Var>& operands);
/// The sum of products over pairs of axes. The other axes of a, then those of b, remain.
Var tensordot(Var a, Var b, const Ints& axes_a, const Ints& axes_b);
/// The same over the last `count` axes of a and the first of b.
Var tensordot(Var a, Var b, std::int64_t count = 2);
/// The products a[i] * b[j] of the flattened operands.
Var outer(Var a, Var b);
/// The dot and cross products of the vectors along an axis. The other axes broadcast.
Var dot(Var a, Var b, std::int64_t axis = -1);
Var cross(Var a, Var b, std::int64_t axis = -1);
/// The sum of the elements [i][i + offset].
Var trace(Var a, std::int64_t offset = 0);

/// x with a x = b, where b is one vector, or matrices whose batch broadcasts with that of a. A
/// singular matrix, which here means a pivot of exactly 0, makes the run throw.
Var solve(Var a, Var b);
/// The inverse, likewise. To apply it, `solve` is faster and more accurate.
Var inverse(Var a);

/// Options of `triangular_solve`.
struct TriangularSolveOptions {
  /// Which triangle of a is read.
  bool upper = false;
  /// Solves with the transpose of that triangle.
  bool transpose = false;
  /// Takes the diagonal to be ones.
  bool unit_diagonal = false;
};

/// `solve` for one triangle of a.
Var triangular_solve(Var a, Var b, const TriangularSolveOptions& options = {});

/// Options of `pinv` and `lstsq`.
struct PinvOptions {
  /// Singular values up to this times the largest count as 0. By default it is the longer side
  /// times the epsilon of float64 for float64, and of float32 otherwise.
  std::optional<double> rtol = {};
};

/// The Moore-Penrose inverse. Its gradient is that at constant rank.
Var pinv(Var a, const PinvOptions& options = {});
/// The shortest x that minimises |a x - b|, for b as in `solve` and a of any shape and rank.
Var lstsq(Var a, Var b, const PinvOptions& options = {});

/// The determinant. Its first derivative is right for singular matrices too; higher ones throw
/// there.
Var det(Var a);
/// The transposed cofactors: det(a) * inverse(a), where that exists.
Var adjugate(Var a);

/// The results of `slogdet`.
struct SlogdetResult {
  /// -1, 0 or 1.
  Var sign;
  Var log_abs;
};

/// The determinant in a form that cannot overflow.
SlogdetResult slogdet(Var a);

/// The lower triangle l with l l' = (a + a') / 2. Unless that is positive definite, the run throws.
Var cholesky(Var a);

/// The results of `qr`.
struct QrResult {
  Var q, r;
};

/// The thin factors a = q r, with no negative number on the diagonal of r. The gradient needs the
/// first min(rows, columns) columns to be independent.
QrResult qr(Var a);

/// The results of `eigh`.
struct EighResult {
  /// Ascending.
  Var values;
  /// As columns. The first of the largest components of each is positive.
  Var vectors;
};

/// The eigendecomposition of (a + a') / 2. Vectors of equal values do not turn into one another in
/// the gradient, which is right for what does not depend on the choice among them.
EighResult eigh(Var a);

/// The results of `svd`.
struct SvdResult {
  Var u, s, vh;
};

/// The thin factors a = u diag(s) vh, with s descending. The signs of the columns of u, and the
/// gradient for equal values, are as in `eigh`.
SvdResult svd(Var a);

}  // namespace pullback
#pragma GCC visibility pop
