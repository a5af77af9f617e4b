#include "ops/kit/op.hpp"
#include "ops/linalg/shared/linear_system.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

Var lstsq(Var a, Var b, const PinvOptions& options) {
  return apply_op("lstsq", {a, b}, {{"rtol", options.rtol}});
}

namespace ops::lstsq_op {
namespace {

// The inverse of a tiny a overflows even where x does not, so a and each column of b are scaled
// into range first. So may the ratio of their scales, which is therefore applied as two roots.
Results expand(const Node& op) {
  solution_type(op);
  const Var a = op.input(0);
  const Var b = as_system_matrix(op, op.input(1));
  const Var a_scale = range_scale(magnitude(a));
  const Var b_scale = range_scale(magnitude(b, -2));
  const Var x = matmul(apply_op("pinv", {a / a_scale}, op.attrs()), b / b_scale);
  const Var root = sqrt(b_scale) / sqrt(a_scale);
  return {from_system_matrix(op, x * root * root)};
}

Samples samples(Sampler& make) {
  Samples all = system_samples(make);
  all[0] = {{dominant_matrices(make, {5, 2}), make.floats({5, 2})}};
  all[1] = {{dominant_matrices(make, {2, 2, 3}), make.floats({2})}, {{"rtol", 1e-3}}};
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "lstsq",
      .summary = "The shortest x that minimises |a x - b|.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::floating,
      .attrs = {{"rtol", AttrType::number, Attr()}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::lstsq_op
}  // namespace pullback
