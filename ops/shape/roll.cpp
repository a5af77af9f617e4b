#include "ops/kit/op.hpp"

namespace pullback {

Var roll(Var x, const Shape& shifts, const Axes& axes) {
  return apply_op("roll", {x}, {{"shifts", shifts}, {"axes", axes.list}});
}

namespace ops::roll_op {
namespace {

Results expand(const Node& op) {
  Var x = op.input();
  const Shape& shifts = op.dims("shifts");
  const Ints axes = normalize_axes(op.integers("axes"), x);
  if (shifts.size() != axes.size())
    fail("shifts {} and axes {} must have one length.", shifts, axes);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim extent = x.dim(axes[i]);
    const Dim tail = shifts[i] % max(extent, 1);
    x = concat({narrow(x, axes[i], extent - tail, tail), narrow(x, axes[i], 0, extent - tail)},
               axes[i]);
  }
  return {x};
}

Gradients vjp(const Backward& op) {
  Shape back = op.dims("shifts");
  for (Dim& shift : back) shift = -shift;
  return {roll(op.grad(), back, op.integers("axes"))};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 5})}, {{"shifts", Ints{7, -1}}, {"axes", Ints{-1, 0}}}},
      {{make.floats({3})}, {{"shifts", 3}, {"axes", 0}}},
      {{make.floats({0})}, {{"shifts", 1}, {"axes", 0}}},
      {{make.floats({3})}, {{"shifts", Ints{1, 2}}, {"axes", 0}}, "one length"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "roll",
      .summary = "x shifted along some axes; what leaves at one end enters at the other.",
      .inputs = {{"x"}},
      .attrs = {{"shifts", AttrType::dims}, {"axes", AttrType::integers}},
      .traits = {.halves = true, .routing = true},
      .axes = {Carried::unnamed, {"axes"}},
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::roll_op
}  // namespace pullback
