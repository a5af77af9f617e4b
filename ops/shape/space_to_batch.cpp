#include "ops/kit/op.hpp"
#include "ops/shape/shared/blocks.hpp"

namespace pullback {

Var space_to_batch(Var x, const Ints& block, const Shape& pads) {
  return apply_op("space_to_batch", {x}, {{"block", block}, {"pads", pads}});
}

namespace ops::space_to_batch_op {
namespace {

Results expand(const Node& op) {
  const Ints axes = block_axes(op);
  const Shape& pads = op.dims("pads");
  const Var x = pads.empty() ? op.input() : pad(op.input(), pads, {.axes = axes});
  return {batch_move(op, x.shape(), true).from_space(x)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 2, 2})}, {{"block", Ints{2, 3}}, {"pads", Ints{1, 0, 0, 1}}}},
      {{make.floats({0, 4})}, {{"block", 2}}},
      {{make.floats({1, 3})}, {{"block", 2}}, "not a multiple of 2"},
      {{make.floats({1, 3})}, {{"block", 0}}, "at least 1"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "space_to_batch",
      .summary = "x padded, with a batch for each place within a block.",
      .inputs = {{"x"}},
      .attrs = {{"block", AttrType::integers}, {"pads", AttrType::dims, Shape()}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::space_to_batch_op
}  // namespace pullback
