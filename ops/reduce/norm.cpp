#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "ops/reduce/shared/spread.hpp"

namespace pullback {

Var norm(Var x, const NormOptions& options) {
  return apply_op(
      "norm", {x},
      {{"p", options.p}, {"axes", options.axes.list}, {"keepdims", bool(options.keepdims)}});
}

namespace ops::norm_op {
namespace {

// |x|^p. Below p = 1 the slope at 0 is infinite, so zeros are left out.
Var powers(Var x, double p) {
  if (p == 2) return square(x);
  return p > 1 ? pow(abs(x), p) : where(equal(x, 0), 0, pow(abs(x), p));
}

Results expand(const Node& op) {
  const Var x = op.input();
  const double p = op.number("p");
  if (!(p > 0)) fail("p is {}, but must be above 0. For p = 0, use count_nonzero.", p);
  if (p == 1) return {sum(abs(x), reduction_options(op))};
  if (p == infinity) return {maximum(max(abs(x), reduction_options(op)), 0)};
  // |x| = s |x / s| for any constant s. With the largest magnitude, no power overflows.
  const ReduceOptions kept = {reduced_axes(op), true};
  const Var peak = stop_gradient(max(abs(x), kept));
  const Var scale = where((peak > 0) & (peak < infinity), peak, 1);
  const Var length = scale * root(sum(powers(x / scale, p), kept), p);
  return {reshape(length, reduced_shape(op, op.flag("keepdims")))};
}

Samples samples(Sampler& make) {
  Samples all = reduction_samples(make);
  for (const double p : {0.5, 1.0, 3.0, infinity})
    all.push_back({{make.floats({2, 3}, -2, -0.3)}, {{"p", p}, {"axes", 1}}});
  all.push_back({{make.floats({2, 0})}, {{"axes", 1}}});
  all.push_back({{make.floats({2})}, {{"p", 0}}, "use count_nonzero"});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "norm",
      .summary = "The p-norm over the axes, for p above 0 up to infinity. Its gradient at 0 is 0.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = reduction_schema({{"p", AttrType::number, 2}}),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::norm_op
}  // namespace pullback
