#include "ops/support/linear_system.hpp"
#include "ops/support/matrices.hpp"
#include "ops/support/op.hpp"

namespace pullback {

Var lstsq(Var a, Var b, const PinvOptions& options) {
  return apply_op("lstsq", {a, b}, {{"rtol", options.rtol}});
}

namespace ops::lstsq_op {
namespace {

Results expand(const Node& op) {
  solution_type(op);
  return {matmul(apply_op("pinv", {op.input(0)}, op.attrs()), op.input(1))};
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
