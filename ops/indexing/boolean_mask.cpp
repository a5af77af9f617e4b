#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var boolean_mask(Var x, Var mask) { return apply_op("boolean_mask", {x, mask}); }

namespace ops::boolean_mask_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Var mask = op.input(1);
  if (mask.rank() > x.rank() || differ(mask.shape(), subshape(x.shape(), 0, mask.rank()))) {
    fail("mask is {}, but must have the shape of the leading axes of {}.", mask, x);
  }
  Shape rows = subshape(x.shape(), mask.rank(), x.rank());
  rows.insert(rows.begin(), element_count(mask.shape()));
  return {compress(reshape(x, rows), reshape(mask, {-1}), 0)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 2}), make.bools({2, 3})}},
      {{make.floats({2}), Tensor::scalar(true)}},
      {{make.floats({0}), make.bools({0})}},
      {{make.floats({2, 3}), make.bools({3})}, {}, "the leading axes"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "boolean_mask",
      .summary = "x[mask], for a mask with the shape of the leading axes.",
      .inputs = {{"x"}, {"mask", Role::condition}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::boolean_mask_op
}  // namespace pullback
