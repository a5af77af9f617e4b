#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var clip_by_norm(Var x, double max_norm, const Axes& axes) {
  return apply_op("clip_by_norm", {x}, {{"max_norm", max_norm}, {"axes", axes.list}});
}

namespace ops::clip_by_norm_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const double limit = positive_attr(op, "max_norm");
  const Var unit = magnitude(x, reduced_axes(op), limit);
  const Var scaled = x / unit;
  const Var length = norm(scaled, {.axes = reduced_axes(op), .keepdims = true});
  return {where(length < limit / unit, x, scaled / length * limit)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 5})}, {{"max_norm", 1}}},
      {{make.floats({5, 3})}, {{"max_norm", 2}, {"axes", -1}}},
      {{make.floats({})}, {{"max_norm", 5}}},
      {{make.floats({0, 2})}, {{"max_norm", 1}}},
      {{make.floats({2})}, {{"max_norm", 0}}, "must be positive"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "clip_by_norm",
      .summary = "x, scaled down where its Euclidean norm over the axes exceeds max_norm.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {{"max_norm", AttrType::number}, {"axes", AttrType::integers, Attr()}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::clip_by_norm_op
}  // namespace pullback
