// What ops on batches of matrices share.
#pragma once

#include "kernels/linalg/factorization.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/reduce.hpp"

namespace pullback::ops {

/// The axes of x before its matrices, followed by `extents`. Throws if x has no matrices.
Shape batch_and(Var x, const Shape& extents = {});

/// The order of the matrices of x. Throws if they are certainly not square.
Dim square_order(Var x);

/// The shorter side of the matrices of x.
Dim shorter_side(Var x);

/// The first input, as a kernel sees it.
kernels::MatrixBatch matrix_batch(const Binding& op);

/// x', a' b and a b', for each matrix.
Var transposed(Var x);
Var transposed_times(Var a, Var b);
Var times_transposed(Var a, Var b);

/// a b' c for matrices of one shape, by way of the smaller square.
Var around_transpose(Var a, Var b, Var c);

/// Whether the matrices have more rows than columns, as a scalar.
Var is_tall(Var x);

/// The largest magnitude along axes, which are kept, or 1 if that is 0. It is for scaling, so it
/// has no gradient.
Var magnitude(Var x, const Axes& axes = {-2, -1});

/// A power of four for each such magnitude. It is 1 unless the magnitude is huge or tiny, and then
/// dividing by it leaves room for the growth in a factorisation.
Var range_scale(Var magnitude);

/// (x + x') / 2.
Var symmetric_part(Var x);

/// The identity matrix that fits the square matrices of x.
Var identity_like(Var x);

/// Vectors as matrices of one row or one column, and scalars as matrices of one element.
Var as_row(Var vectors);
Var as_column(Var vectors);
Var as_matrix(Var scalars);

/// 1 / x, but 0 where x is 0.
Var reciprocal_or_zero(Var x);

/// Well-conditioned matrices with distinct singular values, of shapes that are square or any.
Samples square_samples(Sampler& make);
Samples matrix_samples(Sampler& make);

/// The type rule and the samples of an op on two batches of square matrices of one shape.
Types square_pair_type(const Node& op);
Samples square_pair_samples(Sampler& make);

/// Matrices whose diagonals dominate, so that their symmetric parts are positive definite.
Tensor dominant_matrices(Sampler& make, const Ints& shape);

}  // namespace pullback::ops
