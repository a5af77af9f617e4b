#include "ops/kit/op.hpp"
#include "ops/linalg/shared/contraction.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback {

Var cross(Var a, Var b, Axis axis) { return apply_op("cross", {a, b}, {{"axis", axis.index}}); }

namespace ops::cross_op {
namespace {

// y[i] = a[i+1] b[i+2] - a[i+2] b[i+1], with indices modulo 3.
Results expand(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const std::int64_t axis = paired_axis(op);
  if (differ(a.dim(axis), 3)) fail("axis {} of {} must have 3 components.", axis, a);
  const Var successors = op.graph().constant(Tensor::from<std::int64_t>({3}, {1, 2, 0}));
  const auto next = [&](Var x) { return gather(x, successors, axis); };
  return {next(a * next(b) - next(a) * b)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3}), make.floats({2, 3})}},
      {{make.floats({3, 2}), make.floats({3, 1})}, {{"axis", 0}}},
      {{make.floats({0, 3}), make.floats({3})}},
      {{make.floats({2}), make.floats({2})}, {}, "3 components"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "cross",
      .summary =
          "The cross product of vectors of 3 components along the axis. The other axes broadcast.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::numeric,
      .attrs = {{"axis", AttrType::integer, -1}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::cross_op
}  // namespace pullback
