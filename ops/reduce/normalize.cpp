#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"

namespace pullback {

Var normalize(Var x, const NormalizeOptions& options) {
  return apply_op("normalize", {x},
                  {{"p", options.p}, {"axis", options.axis}, {"epsilon", options.epsilon}});
}

namespace ops::normalize_op {
namespace {

Results expand(const Node& op) {
  const Var unit = magnitude(op.input(), {op.axis()}, op.number("epsilon"));
  const Var x = op.input() / unit;
  const Var length = norm(x, {.p = op.number("p"), .axes = op.axis(), .keepdims = true});
  return {x / maximum(length, op.number("epsilon") / unit)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 5})}},
      {{make.floats({3, 2})}, {{"p", 1}, {"axis", 0}}},
      {{make.floats({3})}, {{"epsilon", 10}}},
      {{make.floats({0, 2})}},
      {{make.floats({})}, {}, "out of range"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "normalize",
      .summary = "x divided by its p-norm along the axis, or by epsilon if that is larger.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {{"p", AttrType::number, 2},
                {"axis", AttrType::integer, -1},
                {"epsilon", AttrType::number, 1e-12}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::normalize_op
}  // namespace pullback
