#include "ops/linalg/shared/matrices.hpp"

#include <cmath>

#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {

Shape batch_and(Var x, const Shape& extents) {
  if (x.rank() < 2)
    fail("{} is not a matrix or a batch of them: it needs a rank of at least 2.", x);
  Shape shape = subshape(x.shape(), 0, x.rank() - 2);
  shape.insert(shape.end(), extents.begin(), extents.end());
  return shape;
}

Dim square_order(Var x) {
  batch_and(x);
  if (differ(x.dim(-2), x.dim(-1))) fail("the last two axes of {} must form square matrices.", x);
  return x.dim(-1);
}

Dim shorter_side(Var x) {
  batch_and(x);
  return min(x.dim(-2), x.dim(-1));
}

kernels::MatrixBatch matrix_batch(const Binding& op) {
  const Var a = op.input();
  return {a.dtype(), to_ints(batch_and(a)), a.dim(-2).value(), a.dim(-1).value(), op.threads()};
}

Var transposed(Var x) { return swap_axes(x, -2, -1); }
Var transposed_times(Var a, Var b) { return matmul(a, b, {.transpose_a = true}); }
Var times_transposed(Var a, Var b) { return matmul(a, b, {.transpose_b = true}); }

Var around_transpose(Var a, Var b, Var c) {
  const bool is_wide = min(a.dim(-2), a.dim(-1)) == a.dim(-2);
  return is_wide ? matmul(times_transposed(a, b), c) : matmul(a, transposed_times(b, c));
}

Var is_tall(Var x) { return from_dim(x.graph(), x.dim(-2) - x.dim(-1)) > 0; }

Var magnitude(Var x, const Axes& axes) {
  const Var largest = max(abs(stop_gradient(x)), {axes, true});
  return where(largest > 0, largest, 1);
}

Var range_scale(Var magnitude) {
  const int quarter = magnitude.dtype() == float64 ? 256 : magnitude.dtype() == float16 ? 4 : 32;
  const auto power = [&](int n) { return scalar_like(magnitude, std::ldexp(1.0, n * quarter)); };
  return where(magnitude > power(1), power(2), where(magnitude < power(-1), power(-2), power(0)));
}

Var symmetric_part(Var x) { return 0.5 * (x + transposed(x)); }

Var identity_like(Var x) { return eye(x.graph(), square_order(x), {.dtype = x.dtype()}); }

Var as_row(Var vectors) { return unsqueeze(vectors, -2); }
Var as_column(Var vectors) { return unsqueeze(vectors, -1); }
Var as_matrix(Var scalars) { return unsqueeze(scalars, {-2, -1}); }

Var reciprocal_or_zero(Var x) {
  const Var is_zero = equal(x, 0);
  return where(is_zero, 0, 1 / where(is_zero, 1, x));
}

Tensor dominant_matrices(Sampler& make, const Ints& shape) {
  Tensor matrices = make.floats(shape, -0.4, 0.4);
  const std::span<double> values = matrices.mutable_values<double>();
  const std::int64_t columns = shape.back();
  const std::int64_t rows = shape[shape.size() - 2];
  for (std::int64_t i = 0; i < matrices.size(); ++i) {
    if (i / columns % rows == i % columns) values[i] += 1.5 + static_cast<double>(i % columns);
  }
  return matrices;
}

Samples square_samples(Sampler& make) {
  Samples samples;
  for (const Ints& shape :
       {Ints{3, 3}, Ints{2, 1, 2, 2}, Ints{1, 1}, Ints{0, 2, 2}, Ints{2, 0, 0}}) {
    samples.push_back({{dominant_matrices(make, shape)}});
  }
  samples.push_back({{make.floats({2, 3})}, {}, "square matrices"});
  samples.push_back({{make.floats({3})}, {}, "is not a matrix"});
  return samples;
}

Types square_pair_type(const Node& op) {
  square_order(op.input());
  require_shape(op.input(1), "dy", op.input().shape());
  return {like(op.input())};
}

Samples square_pair_samples(Sampler& make) {
  Samples samples = square_samples(make);
  for (Sample& sample : samples) sample.inputs.emplace_back(make.floats(sample.inputs[0]->shape()));
  samples.push_back({{make.floats({2, 2}), make.floats({3, 3})}, {}, "must have shape"});
  return samples;
}

Samples matrix_samples(Sampler& make) {
  Samples samples;
  for (const Ints& shape : {Ints{3, 3}, Ints{2, 3, 2}, Ints{2, 4}, Ints{0, 2, 2}, Ints{3, 0}}) {
    samples.push_back({{dominant_matrices(make, shape)}});
  }
  samples.push_back({{make.floats({3})}, {}, "is not a matrix"});
  return samples;
}

}  // namespace pullback::ops
