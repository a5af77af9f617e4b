#include "ops/kit/op.hpp"

namespace pullback {

Var stack(const std::vector<Var>& parts, Axis axis) {
  return apply_op("stack", parts, {{"axis", axis.index}});
}

namespace ops::stack_op {
namespace {

Results expand(const Node& op) {
  if (op.inputs().empty()) fail("there must be at least one part.");
  const std::int64_t axis = normalize_axis(op.integer("axis"), op.input(), 1);
  std::vector<Var> parts;
  for (const Var part : op.inputs()) {
    if (differ(part.shape(), op.input().shape())) {
      fail("the parts {} and {} must have one shape.", op.input(), part);
    }
    parts.push_back(unsqueeze(part, axis));
  }
  return {concat(parts, axis)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3}), make.floats({2, 3})}, {{"axis", -1}}},
      {{make.floats({}), make.floats({}), make.floats({})}},
      {{make.floats({0})}, {{"axis", 1}}},
      {{make.floats({2}), make.floats({3})}, {}, "must have one shape"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "stack",
      .summary = "Parts of one shape, joined along a new axis.",
      .inputs = {{"parts", Role::value, Arity::variadic}},
      .attrs = {{"axis", AttrType::integer, 0}},
      .traits = {.halves = true},
      .axes = {Carried::unnamed, {"axis"}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::stack_op
}  // namespace pullback
