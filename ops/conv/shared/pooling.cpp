#include "ops/conv/shared/pooling.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {

std::vector<AttrSpec> pool_schema(std::vector<AttrSpec> own) {
  own.insert(own.end(), {{"kernel", AttrType::dims}, {"ceil_mode", AttrType::flag, false}});
  return window_schema(std::move(own), Attr());
}

Attrs pool_attrs_of(const Node& op, Attrs own) {
  own.insert(own.end(), {{"kernel", op.attr("kernel")}, {"ceil_mode", op.attr("ceil_mode")}});
  return window_attrs_of(op, std::move(own));
}

Sliding pool_window(const Node& op, const Shape& size) {
  return slide_window(op, size, op.dims("kernel"), op.flag("ceil_mode"));
}

Shape pooled_shape(const Node& op, const SpatialShape& x) {
  const Shape size = each_axis(pool_window(op, x.size), &SlidingAxis::output);
  return join_spatial(op, {x.batch, x.channels, size});
}

kernels::PoolShape bound_pool(const Node& op, const SpatialShape& x) {
  return {x.batch.value(), x.channels.value(),
          bound_window(pool_window(op, x.size), x.batch * x.channels)};
}

OpDef winner_map(OpDef op, std::string transpose,
                 Kernel (*kernel)(DType, const kernels::PoolShape&)) {
  op.domain = Domain::floating;
  op.attrs = pool_schema();
  op.axes = {Carried::first};
  op.vjp = [transpose = std::move(transpose)](const Backward& node) -> Gradients {
    return {apply_op(transpose, {node.grad(), node.input(1)}, node.attrs())};
  };
  op.kernel = [kernel](Binding& node) {
    return kernel(node.input().dtype(), bound_pool(node, split_spatial(node, 1)));
  };
  op.lower = lower_to_channels_last;
  return op;
}

std::vector<PoolExample> pool_examples() {
  const Attrs overlapping = {{"kernel", Ints{3, 2}}, {"strides", Ints{2, 1}}, {"pads", Ints{1, 0}}};
  const Attrs hanging = {{"kernel", 3}, {"strides", 2}, {"pads", 1}, {"ceil_mode", true}};
  const Attrs same = {{"kernel", 2}, {"padding", "same"}, {"layout", "NHWC"}};
  const Attrs dilated = {{"kernel", 2}, {"strides", 1}, {"dilations", 2}, {"layout", "NHWC"}};
  return {
      {{2, 2, 4, 3}, {2, 2, 2, 2}, overlapping, {4, 3}},
      {{1, 2, 6}, {1, 2, 4}, hanging, {6}},
      {{1, 3, 4, 3}, {1, 2, 2, 3}, same, {3, 4}},
      {{2, 5, 2}, {2, 3, 2}, dilated, {5}},
      {{1, 1, 2, 5, 3}, {1, 1, 1, 2, 1}, {{"kernel", 2}}, {2, 5, 3}},
      {{0, 2, 4}, {0, 2, 2}, {{"kernel", 2}}, {4}},
  };
}

Samples pool_samples(Sampler& make) {
  const Tensor x = make.floats({1, 2, 3, 4});
  Samples samples = {
      {{make.floats({3, 4})}, {{"kernel", 2}}, "a rank of at least 3"},
      {{x}, {{"kernel", 4}}, "spans 4 positions of spatial axis 0, which has only 3"},
      {{x}, {{"kernel", Ints{2, 2, 2}}}, "one for each of the 2 spatial axes"},
      {{x}, {{"kernel", 2}, {"strides", 0}}, "must be at least 1"},
  };
  for (const PoolExample& example : pool_examples()) {
    samples.push_back({{make.floats(example.x)}, example.attrs});
  }
  return samples;
}

std::vector<AttrSpec> global_pool_schema(std::vector<AttrSpec> own) {
  own.insert(own.end(), {{"keepdims", AttrType::flag, true}, layout_attr()});
  return own;
}

Attrs global_pool_attrs(const GlobalPoolOptions& options, Attrs own) {
  own.insert(own.end(), {{"keepdims", options.keepdims}, {"layout", options.layout}});
  return own;
}

Samples global_pool_samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 2, 3})}},
      {{make.floats({2, 5, 3})}, {{"layout", "NHWC"}, {"keepdims", false}}},
      {{make.floats({0, 2, 3})}},
      {{make.floats({2, 3})}, {}, "a rank of at least 3"},
  };
}

Samples adaptive_pool_samples(Sampler& make) {
  return {
      {{make.floats({1, 2, 4, 5})}, {{"size", Ints{2, 3}}}},
      {{make.floats({2, 3, 2})}, {{"size", 5}, {"layout", "NHWC"}}},
      {{make.floats({2, 2, 3, 2})}, {{"size", 1}}},
      {{make.floats({0, 2, 3})}, {{"size", 2}}},
      {{make.floats({1, 2, 3})}, {{"size", 0}}, "at least 1"},
  };
}

}  // namespace pullback::ops
