#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var prod(Var x, const ReduceOptions& options) {
  return apply_op("prod", {x}, ops::reduction_attrs(options));
}

namespace ops::prod_op {
namespace {

// An element's derivative is the product of all others: those before it times those after it, one
// axis at a time. Without a division, zeros are no special case at any order.
Gradients vjp(const Backward& op) {
  Var dx = keep_dims(op, op.grad());
  Var rest = op.input();
  for (const std::int64_t axis : reduced_axes(op)) {
    dx = dx * cumprod(rest, {.axis = axis, .exclusive = true}) *
         cumprod(rest, {.axis = axis, .exclusive = true, .reverse = true});
    rest = prod(rest, {axis, true});
  }
  return {dx};
}

Samples samples(Sampler& make) {
  Samples all = reduction_samples(make, 0.5, 1.5);
  all.push_back({{Tensor::from<double>({3, 3}, {2, 0, 3, 0, 0, -1, 1, 2, -2})}, {{"axes", 1}}});
  all.push_back({{make.floats({3, 0})}, {{"axes", 1}}});
  all.push_back({{make.integers({3, 5}, -9, 9, int8)}, {{"axes", 0}}});
  return all;
}

}  // namespace

OpDef define() {
  return reduction(
      {
          .name = "prod",
          .summary = "The product over the axes.",
          .domain = Domain::numeric,
          .vjp = vjp,
          .samples = samples,
      },
      kernels::Reduction::prod);
}

}  // namespace ops::prod_op
}  // namespace pullback
