#include <algorithm>

#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback {

Var tile(Var x, const Shape& repeats) { return apply_op("tile", {x}, {{"repeats", repeats}}); }

namespace ops::tile_op {
namespace {

// A new axis before each old one is broadcast, and merged with it.
Results expand(const Node& op) {
  Shape shape = op.input().shape();
  Shape repeats = setting_extents(op, "repeats");
  const std::size_t rank = std::max(shape.size(), repeats.size());
  shape.insert(shape.begin(), rank - shape.size(), 1);
  repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  Shape once;
  Shape repeated;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    once.insert(once.end(), {1, shape[axis]});
    repeated.insert(repeated.end(), {repeats[axis], shape[axis]});
    shape[axis] = repeats[axis] * shape[axis];
  }
  return {reshape(broadcast_to(reshape(op.input(), once), repeated), shape)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3})}, {{"repeats", Ints{2, 1, 2}}}},
      {{make.floats({2, 3}), Sampler::list({3})}},
      {{make.floats({})}, {{"repeats", Ints{}}}},
      {{make.floats({2})}, {{"repeats", 0}}},
      {{make.floats({2})}, {{"repeats", -1}}, "must not be negative"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "tile",
      .summary = "The whole of x, repeats[i] times along axis i.",
      .inputs = {{"x"}, {"repeats", Role::setting, Arity::optional}},
      .attrs = {{"repeats", AttrType::dims, Attr()}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::tile_op
}  // namespace pullback
