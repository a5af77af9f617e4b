#include <limits>

#include "ops/support/bounded_attr.hpp"
#include "ops/support/matrices.hpp"
#include "ops/support/op.hpp"

namespace pullback {

Var pinv(Var a, const PinvOptions& options) {
  return apply_op("pinv", {a}, {{"rtol", options.rtol}});
}

namespace ops::pinv_op {
namespace {

// Golub and Pereyra's derivative at constant rank. Unlike that of the expansion, it needs no gaps
// between singular values: da = -y' dy y' + (I - a y) dy' y y' + y' y dy' (I - y a).
Gradients vjp(const Backward& op) {
  const Var a = op.input();
  const Var y = op.output();
  const Var left = transposed_times(op.grad(), times_transposed(y, y));
  const Var right = transposed_times(y, times_transposed(y, op.grad()));
  const Var within = transposed_times(y, times_transposed(op.grad(), y));
  return {left - matmul(a, matmul(y, left)) + right - matmul(right, matmul(y, a)) - within};
}

Var cutoff(const Node& op, Var largest) {
  if (op.has("rtol")) return largest * non_negative_attr(op, "rtol");
  const Var a = op.input();
  const double epsilon = a.dtype() == float64 ? std::numeric_limits<double>::epsilon()
                                              : std::numeric_limits<float>::epsilon();
  return largest * epsilon * from_dim(op.graph(), max(a.dim(-2), a.dim(-1)), a.dtype());
}

Results expand(const Node& op) {
  batch_and(op.input());
  const auto [u, s, vh] = svd(op.input());
  const Var kept = where(s <= cutoff(op, max(s, {-1, true})), 0, s);
  return {matmul(vh, u * as_row(reciprocal_or_zero(kept)), {true, true})};
}

Samples samples(Sampler& make) {
  Samples all = matrix_samples(make);
  all[0].attrs = {{"rtol", 1e-3}};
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
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::pinv_op
}  // namespace pullback
