#include "ops/kit/op.hpp"

namespace pullback {

Var reverse(Var x, const Axes& axes) { return apply_op("reverse", {x}, {{"axes", axes.list}}); }

namespace ops::reverse_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Ints axes = op.has("axes") ? op.integers("axes") : all_axes(x.rank());
  const std::size_t count = axes.size();
  return {slice(x, {Shape(count, -1), Shape(count, to_front), axes, Ints(count, -1)})};
}

Gradients vjp(const Backward& op) { return reapply(op, {op.grad()}); }

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5})}, {{"axes", Ints{-1, 0}}}},
      {{make.floats({3, 2})}},
      {{make.floats({})}},
      {{make.floats({0, 2})}},
      {{make.floats({2})}, {{"axes", Ints{0, 0}}}, "twice"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "reverse",
      .summary = "x backwards along some axes, by default all.",
      .inputs = {{"x"}},
      .attrs = {{"axes", AttrType::integers, Attr()}},
      .traits = {.halves = true, .routing = true},
      .axes = {Carried::unnamed, {"axes"}},
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::reverse_op
}  // namespace pullback
