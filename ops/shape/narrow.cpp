#include "ops/kit/op.hpp"

namespace pullback {

Var narrow(Var x, Axis axis, const Dim& start, const Dim& length) {
  return apply_op("narrow", {x}, {{"axis", axis.index}, {"start", start}, {"length", length}});
}

namespace ops::narrow_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const std::int64_t axis = op.axis();
  const Dim& start = op.dim("start");
  const Dim& length = op.dim("length");
  if (is_less(min(start, length), 0) == Truth::yes ||
      is_less(x.dim(axis), start + length) == Truth::yes) {
    fail("{} elements from {} on do not lie within axis {} of {}.", length, start, axis, x);
  }
  const Var part = slice(x, axis, start, start + length);
  const Shape shape = with_extent(x.shape(), axis, length);
  return {part.shape() == shape ? part : reshape(part, shape)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 5})}, {{"axis", -1}, {"start", 1}, {"length", 3}}},
      {{make.floats({3})}, {{"start", 3}, {"length", 0}}},
      {{make.floats({3})}, {{"start", 2}, {"length", 2}}, "do not lie within"},
      {{make.floats({3})}, {{"start", -1}, {"length", 1}}, "do not lie within"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "narrow",
      .summary = "Exactly `length` elements from `start` on, along one axis.",
      .inputs = {{"x"}},
      .attrs = {{"axis", AttrType::integer, 0},
                {"start", AttrType::dim},
                {"length", AttrType::dim}},
      .traits = {.halves = true},
      .axes = {Carried::unnamed, {"axis"}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::narrow_op
}  // namespace pullback
