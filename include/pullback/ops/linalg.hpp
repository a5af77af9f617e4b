// Linear algebra. Matrices are the last two axes; the axes before them are a batch.
#pragma once

#include "pullback/graph.hpp"
#include "pullback/ops/axes.hpp"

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
Var tensordot(Var a, Var b, Integral auto axis_a, Integral auto axis_b) {
  return tensordot(a, b, Ints{Axis(axis_a).index}, Ints{Axis(axis_b).index});
}
/// The same over the last `count` axes of a and the first of b.
Var tensordot(Var a, Var b, std::int64_t count = 2);
/// The products a[i] * b[j] of the flattened operands.
Var outer(Var a, Var b);
/// The dot and cross products of the vectors along an axis. The other axes broadcast.
Var dot(Var a, Var b, Axis axis = -1);
Var cross(Var a, Var b, Axis axis = -1);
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

/// The Moore-Penrose inverse. It jumps where the rank changes, so its derivatives are those at
/// constant rank.
Var pinv(Var a, const PinvOptions& options = {});
/// The shortest x that minimises |a x - b|, for b as in `solve` and a of any shape and rank.
Var lstsq(Var a, Var b, const PinvOptions& options = {});

/// The determinant. Like `adjugate`, it has derivatives of every order at singular matrices too.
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

/// The results of `lu`.
struct LuResult {
  /// Thin triangles. That of l has a diagonal of ones.
  Var l, u;
  /// Row i of l u is row permutation[i] of a. It is int64.
  Var permutation;
};

/// Gaussian elimination with partial pivoting, for matrices of any shape and rank. Where u has a 0
/// on its diagonal, a derivative makes the run throw.
LuResult lu(Var a);

/// The results of `qr`.
struct QrResult {
  Var q, r;
};

/// The thin factors a = q r, with no negative number on the diagonal of r. From the first column of
/// a that depends on those before it, the columns of q and the rows of r are arbitrary, and a
/// derivative that needs them makes the run throw.
QrResult qr(Var a);

/// The results of `eigh`.
struct EighResult {
  /// Ascending.
  Var values;
  /// As columns. The first of the largest components of each is positive.
  Var vectors;
};

/// The eigendecomposition of (a + a') / 2. The vectors of values that repeat, to rounding, are
/// arbitrary, and a derivative that needs them makes the run throw; `sqrtm`, `logm`, `expm` and
/// `polar` have derivatives there. Equal values share their gradient evenly.
EighResult eigh(Var a);

/// The results of `svd`.
struct SvdResult {
  Var u, s, vh;
};

/// The thin factors a = u diag(s) vh, with s descending. The signs of the columns of u, and the
/// derivatives at repeated values, are as in `eigh`. The product u vh has those of `polar`.
SvdResult svd(Var a);

/// The results of `polar`.
struct PolarResult {
  /// The nearest matrix with orthonormal columns or, if a is wide, rows.
  Var u;
  /// The symmetric square root of a' a.
  Var p;
};

/// The factors a = u p. Below full rank u is not unique, and a derivative makes the run throw.
PolarResult polar(Var a);

/// The exponential of any square matrix.
Var expm(Var a);
/// The principal logarithm. An eigenvalue that is 0, or real and negative, makes the run throw.
Var logm(Var a);
/// The principal square root. A real, negative eigenvalue makes the run throw, unless it is 0 to
/// rounding. So does a derivative at a singular matrix, which is infinite.
Var sqrtm(Var a);

}  // namespace pullback
#pragma GCC visibility pop
