#include "ops/kit/op.hpp"

namespace pullback {

Var swap_axes(Var x, Axis axis1, Axis axis2) {
  return apply_op("swap_axes", {x}, {{"axis1", axis1.index}, {"axis2", axis2.index}});
}

namespace ops::swap_axes_op {
namespace {

Results expand(const Node& op) {
  Ints perm = all_axes(op.input().rank());
  std::swap(perm[op.axis("axis1")], perm[op.axis("axis2")]);
  return {permute(op.input(), perm)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5})}, {{"axis1", 0}, {"axis2", -1}}},
      {{make.floats({0, 3})}, {{"axis1", 1}, {"axis2", -1}}},
      {{make.floats({2})}, {{"axis1", 0}, {"axis2", 1}}, "out of range"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "swap_axes",
      .summary = "x with two axes exchanged.",
      .inputs = {{"x"}},
      .attrs = {{"axis1", AttrType::integer}, {"axis2", AttrType::integer}},
      .traits = {.halves = true},
      .expand = expand,
      .simplify = expand,
      .samples = samples,
  };
}

}  // namespace ops::swap_axes_op
}  // namespace pullback
