#include <algorithm>

#include "ops/kit/op.hpp"

namespace pullback {

Var move_axes(Var x, const Axes& source, const Axes& destination) {
  return apply_op("move_axes", {x}, {{"source", source.list}, {"destination", destination.list}});
}

namespace ops::move_axes_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Ints source = normalize_axes(op.integers("source"), x);
  const Ints destination = normalize_axes(op.integers("destination"), x);
  if (source.size() != destination.size()) {
    fail("source {} and destination {} must have one length.", source, destination);
  }
  Ints perm(x.rank(), -1);
  for (std::size_t i = 0; i < source.size(); ++i) perm[destination[i]] = source[i];
  for (const std::int64_t axis : all_axes(x.rank())) {
    if (std::ranges::count(source, axis) == 0) *std::ranges::find(perm, -1) = axis;
  }
  return {permute(x, perm)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5})}, {{"source", 0}, {"destination", -1}}},
      {{make.floats({2, 3, 0, 4})}, {{"source", Ints{3, 0}}, {"destination", Ints{0, 2}}}},
      {{make.floats({2, 3})}, {{"source", Ints{0, 1}}, {"destination", 0}}, "one length"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "move_axes",
      .summary = "x with some axes at new positions, and the others in their old order.",
      .inputs = {{"x"}},
      .attrs = {{"source", AttrType::integers}, {"destination", AttrType::integers}},
      .traits = {.halves = true},
      .expand = expand,
      .simplify = expand,
      .samples = samples,
  };
}

}  // namespace ops::move_axes_op
}  // namespace pullback
