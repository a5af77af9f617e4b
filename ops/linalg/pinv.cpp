#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/repeated_values.hpp"

namespace pullback {

Var pinv(Var a, const PinvOptions& options) {
  return apply_op("pinv", {a}, {{"rtol", options.rtol}});
}

namespace ops::pinv_op {
namespace {

// Singular values up to this are 0, to rounding.
Var rounding_cutoff(Var a, Var s) {
  const double epsilon = machine_epsilon(promote(a.dtype(), float32));
  return max(s, {-1, true}) * (epsilon * from_dim(a.graph(), max(a.dim(-2), a.dim(-1)), a.dtype()));
}

Var cutoff(const Node& op, Var s) {
  if (!op.has("rtol")) return rounding_cutoff(op.input(), s);
  return max(s, {-1, true}) * non_negative_attr(op, "rtol");
}

// The vectors of a value b that rtol drops, but that is not 0, turn into those of a kept value c
// faster than the rule below has it. With h = u' dy' v and t = b / c, that pair adds
// (t h + h') t / (c^2 - b^2).
Var from_dropped_values(const Backward& op) {
  const Var a = op.input();
  const auto [u, s, vh] = svd(a);
  const Var is_kept = s > cutoff(op, s);
  const Var is_dropped = ~is_kept & (s > rounding_cutoff(a, s));
  const Var is_pair =
      (as_row(is_kept) & as_column(is_dropped)) | (as_column(is_kept) & as_row(is_dropped));
  const Var is_split = any(is_pair & close_pairs(s, smallest_gap(s)), {-1});
  const Var h =
      require_determined("pinv", matmul(u, matmul(vh, op.grad()), {true, true}), is_split);
  const Var b = minimum(as_row(s), as_column(s));
  const Var c = maximum(as_row(s), as_column(s));
  const Var t = divide_unless(~is_pair, b, c);
  const Var over_sum = divide_unless(~is_pair, (t * h + transposed(h)) * t, c + b);
  return matmul(matmul(u, divide_unless(~is_pair, over_sum, c - b)), vh);
}

// Golub and Pereyra's derivative at constant rank. Unlike that of the expansion, it needs no gaps
// between singular values: da = -y' dy y' + (I - a y) dy' y y' + y' y dy' (I - y a).
Gradients vjp(const Backward& op) {
  const Var a = op.input();
  const Var y = op.output();
  // y y' alone may leave the range.
  const Var scale = magnitude(y);
  const Var left = transposed_times(op.grad() * scale, times_transposed(y / scale, y));
  const Var right = transposed_times(y, times_transposed(y, op.grad()));
  const Var within = transposed_times(y, times_transposed(op.grad(), y));
  const Var da = left - matmul(a * scale, matmul(y / scale, left)) + right -
                 matmul(right, matmul(y, a)) - within;
  return {op.has("rtol") ? da + from_dropped_values(op) : da};
}

Results expand(const Node& op) {
  batch_and(op.input());
  const Var scale = range_scale(magnitude(op.input()));
  const auto [u, s, vh] = svd(op.input() / scale);
  const Var kept = where(s <= cutoff(op, s), 0, s);
  return {matmul(vh, u * as_row(reciprocal_or_zero(kept)), {true, true}) / scale};
}

Samples samples(Sampler& make) {
  Samples all = matrix_samples(make);
  all[0].attrs = {{"rtol", 1e-3}};
  all.push_back({{dominant_matrices(make, {4, 3})}, {{"rtol", 0.55}}});
  all.push_back({{make.floats({2, 2})}, {{"rtol", -1}}, "must not be negative"});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "pinv",
      .summary =
          "The Moore-Penrose inverse. Singular values up to rtol times the largest count as 0.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .attrs = {{"rtol", AttrType::number, Attr()}},
      .axes = {Carried::leading},
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::pinv_op
}  // namespace pullback
