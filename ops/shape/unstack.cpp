#include "ops/kit/op.hpp"

namespace pullback {

std::vector<Var> unstack(Var x, Axis axis) {
  if (x.dim(axis.index) == 0) return {};
  return x.graph().apply("unstack", {x}, {{"axis", axis.index}});
}

namespace ops::unstack_op {
namespace {

Results expand(const Node& op) {
  const std::int64_t axis = op.axis();
  const std::int64_t count = op.input().dim(axis).value();
  if (count == 0) fail("axis {} of {} is empty, so there would be no result.", axis, op.input());
  Results parts = split(op.input(), {.parts = count, .axis = axis});
  for (Var& part : parts) part = squeeze(part, axis);
  return parts;
}

Samples samples(Sampler& make) {
  return {
      {.inputs = {make.floats({2, 3})}, .attrs = {{"axis", -1}}, .concrete = {0}},
      {.inputs = {make.floats({2})}, .concrete = {0}},
      {.inputs = {make.floats({2, 0})}, .concrete = {0}},
      {{make.floats({0, 2})}, {}, "is empty"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "unstack",
      .summary = "The slices of x along an axis, each without that axis.",
      .inputs = {{"x"}},
      .attrs = {{"axis", AttrType::integer, 0}},
      .traits = {.halves = true},
      .axes = {Carried::unnamed, {"axis"}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::unstack_op
}  // namespace pullback
