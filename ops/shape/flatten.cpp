#include "ops/kit/op.hpp"

namespace pullback {

Var flatten(Var x, Axis axis) { return apply_op("flatten", {x}, {{"axis", axis.index}}); }

namespace ops::flatten_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const std::int64_t axis = op.integer("axis") == x.rank() ? x.rank() : op.axis();
  return {reshape(x, {element_count(subshape(x.shape(), 0, axis)),
                      element_count(subshape(x.shape(), axis, x.rank()))})};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5})}},
      {{make.floats({2, 3, 5})}, {{"axis", -1}}},
      {{make.floats({})}, {{"axis", 0}}},
      {{make.floats({0, 3, 2})}},
      {{make.floats({2, 3})}, {{"axis", 3}}, "out of range"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "flatten",
      .summary = "A matrix whose rows are the axes before `axis`.",
      .inputs = {{"x"}},
      .attrs = {{"axis", AttrType::integer, 1}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::flatten_op
}  // namespace pullback
