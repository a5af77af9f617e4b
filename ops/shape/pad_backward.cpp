#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/shape/shared/padding.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

namespace ops::pad_backward_op {
namespace {

// The padding of which this node is the transpose.
Var padded(const Node& op, Var x) {
  return apply_op(
      "pad", {x, op.input(1), Var(), op.input(2)},
      {{"pads", op.attr("pads")}, {"axes", op.attr("axes")}, {"mode", op.attr("mode")}});
}

Types infer(const Inference& op) {
  const Var dy = op.input();
  const Shape& shape = op.dims("shape");
  if (dy.rank() != std::ssize(shape)) fail("dy is {}, but needs the rank of {}.", dy, shape);
  Shape expected;
  for (const std::optional<AxisPads>& pads : axis_pads(op)) {
    const std::int64_t axis = std::ssize(expected);
    expected.push_back(pads ? padded_extent(op, shape, axis, *pads) : dy.dim(axis));
  }
  require_shape(dy, "dy", expected);
  return {{dy.dtype(), shape}};
}

Results lower(const Node& op) {
  Var dx = op.input();
  const std::vector<std::optional<AxisPads>> all = axis_pads(op);
  if (op.choice<PadMode>("mode") == PadMode::constant) {
    Shape crops;
    for (const auto& pads : all) crops.push_back(-pads->before);
    for (const auto& pads : all) crops.push_back(-pads->after);
    return {pad(dx, crops)};
  }
  for (std::int64_t axis = 0; axis < dx.rank(); ++axis) {
    const AxisPads& pads = *all[axis];
    if (pads.before == 0 && pads.after == 0) continue;
    const Dim& extent = op.dims("shape")[axis];
    dx = scatter(full(op.graph(), dx.dtype(), with_extent(dx.shape(), axis, extent), 0),
                 pad_sources(op, pads, extent.value()), dx, {axis, ScatterReduction::add});
  }
  return {dx};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 4})}, {{"shape", Ints{2, 5}}, {"pads", Ints{1, -2, 0, 1}}}},
      {{make.floats({7}), Sampler::list({3, 1})}, {{"shape", 3}, {"mode", "reflect"}}},
      {{make.floats({0})}, {{"shape", 2}, {"pads", Ints{-1, -1}}, {"mode", "edge"}}},
      {{make.floats({3})}, {{"shape", 2}, {"pads", Ints{1, 1}}}, "must have shape [4]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "pad_backward",
      .summary = "For each element of a tensor of `shape`, the sum of dy wherever pad puts it.",
      .inputs = {{"dy"},
                 {"pads", Role::setting, Arity::optional},
                 {"axes", Role::setting, Arity::optional}},
      .attrs = pad_schema({"shape", AttrType::dims}),
      .traits = {.halves = true, .routing = true},
      .axes = {.carried = Carried::unnamed, .named = {"axes"}, .shape = "shape"},
      .infer = infer,
      .vjp = [](const Backward& op) -> Gradients { return {padded(op, op.grad())}; },
      .simplify = inline_settings,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::pad_backward_op
}  // namespace pullback
