#include "ops/kit/op.hpp"
#include "ops/shape/shared/blocks.hpp"

namespace pullback {

Var batch_to_space(Var x, const Ints& block, const Shape& crops) {
  return apply_op("batch_to_space", {x}, {{"block", block}, {"crops", crops}});
}

namespace ops::batch_to_space_op {
namespace {

Results expand(const Node& op) {
  const Ints axes = block_axes(op);
  const Var whole = batch_move(op, op.input().shape(), false).to_space(op.input());
  Shape pads = op.dims("crops");
  for (Dim& amount : pads) amount = -amount;
  return {pads.empty() ? whole : pad(whole, pads, {.axes = axes})};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({12, 2, 1, 2})}, {{"block", Ints{2, 3}}, {"crops", Ints{1, 0, 0, 1}}}},
      {{make.floats({0, 2})}, {{"block", 2}}},
      {{make.floats({3, 2})}, {{"block", 2}}, "not a multiple of 2"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "batch_to_space",
      .summary = "The inverse of space_to_batch, which ends by cropping.",
      .inputs = {{"x"}},
      .attrs = {{"block", AttrType::integers}, {"crops", AttrType::dims, Shape()}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::batch_to_space_op
}  // namespace pullback
