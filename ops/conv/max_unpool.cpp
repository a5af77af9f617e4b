#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/conv.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var max_unpool(Var x, Var indices, const SizeOptions& options) {
  return apply_op("max_unpool", {x, indices}, {{"size", options.size}, {"layout", options.layout}});
}

namespace ops::max_unpool_op {
namespace {

Results expand(const Node& op) {
  const SpatialShape x = split_spatial(op);
  require_shape(op.input(1), "indices", op.input().shape());
  const Shape shape = join_spatial(op, {x.batch, x.channels, size_attr(op)});
  const Var zeros = flatten_space(op, full(op.graph(), op.input().dtype(), shape, 0));
  const Var filled =
      scatter_along_axis(zeros, flatten_space(op, op.input(1)), flatten_space(op, op.input()),
                         {.axis = first_spatial_axis(op), .wrap = false});
  return {reshape(filled, shape)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 2, 1, 2}), make.integers({2, 2, 1, 2}, 0, 7)}, {{"size", Ints{2, 4}}}},
      {{make.floats({1, 2, 3}), make.integers({1, 2, 3}, 0, 4)}, {{"size", 5}, {"layout", "NHWC"}}},
      {{make.floats({0, 2, 2}), make.integers({0, 2, 2}, 0, 3)}, {{"size", 4}}},
      {{make.floats({1, 2, 2}), make.integers({1, 2, 3}, 0, 3)},
       {{"size", 4}},
       "must have shape [1, 2, 2]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "max_unpool",
      .summary = "Images of zeros, with x at the indices that max_pool_with_indices gave.",
      .inputs = {{"x"}, {"indices", Role::index}},
      .attrs = size_schema(),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::max_unpool_op
}  // namespace pullback
