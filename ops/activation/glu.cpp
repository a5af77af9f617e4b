#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var glu(Var x, Axis axis) { return apply_op("glu", {x}, {{"axis", axis.index}}); }

namespace ops::glu_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Dim& extent = x.dim(op.axis());
  if (differ(extent % 2, 0))
    fail("axis {} of {} has the odd extent {}, which has no halves.", op.integer("axis"), x,
         extent);
  const Results halves = split(x, {.sizes = {extent / 2, extent / 2}, .axis = op.axis()});
  return {halves[0] * sigmoid(halves[1])};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 6})}},
      {{make.floats({2, 4, 3})}, {{"axis", 1}}},
      {{make.floats({3, 0})}},
      {{make.floats({2, 3})}, {}, "odd extent 3"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "glu",
      .summary = "The first half of the axis times the sigmoid of the second.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {{"axis", AttrType::integer, -1}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::glu_op
}  // namespace pullback
