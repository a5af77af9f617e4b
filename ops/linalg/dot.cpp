#include "ops/kit/op.hpp"
#include "ops/linalg/shared/contraction.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback {

Var dot(Var a, Var b, Axis axis) { return apply_op("dot", {a, b}, {{"axis", axis.index}}); }

namespace ops::dot_op {
namespace {

Results expand(const Node& op) {
  const std::int64_t axis = paired_axis(op);
  return {sum(op.input(0) * op.input(1), {axis})};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({5}), make.floats({5})}},
      {{make.floats({3, 1}), make.floats({2, 3, 2})}, {{"axis", 1}}},
      {{make.floats({2, 0}), make.floats({0})}},
      {{make.integers({3}, -9, 9), make.integers({2, 3}, -9, 9)}},
      {{make.floats({3}), make.floats({1})}, {}, "the same extent"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "dot",
      .summary = "The sum of a * b along the axis. The other axes broadcast.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::numeric,
      .attrs = {{"axis", AttrType::integer, -1}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::dot_op
}  // namespace pullback
