#include "ops/support/copying.hpp"

#include <algorithm>

#include "ops/support/op.hpp"
#include "ops/support/permutation.hpp"
#include "ops/support/setting.hpp"

namespace pullback::ops {

Kernel view_copy_kernel(const Binding& op, const kernels::View& source) {
  const Ints shape = op.output_shape();
  return [copy = kernels::strided_copy(shape, source, kernels::dense_view(shape),
                                       size_of(op.input().dtype()))](const Buffers& buffers) {
    copy(buffers.inputs[0], buffers.outputs[0]);
  };
}

Type reshaped_type(Var x, Shape shape) {
  const bool same_count = element_count(shape) == element_count(x.shape());
  return {x.dtype(), std::move(shape), same_count ? x.type().contents : std::nullopt};
}

bool may_have_contents(const Shape& shape) {
  const auto is_small = [](const Dim& dim) {
    return dim.is_constant() && dim.value() >= 0 && dim.value() <= 64;
  };
  return std::ranges::all_of(shape, is_small) && is_small(element_count(shape));
}

std::optional<Shape> shaped_contents(Var x) {
  return may_have_contents(x.shape()) ? x.type().contents : std::nullopt;
}

Var scalar_like(Var x, double value) {
  return x.graph().constant(Tensor::full(x.dtype(), {}, value));
}

std::function<void(void* target)> fill_view(const Ints& shape, const kernels::View& target,
                                            const Tensor& value) {
  const kernels::View everywhere{0, Ints(shape.size(), 0)};
  return [value, copy = kernels::strided_copy(shape, everywhere, target, size_of(value.dtype()))](
             void* memory) { copy(value.data(), memory); };
}

Var along_axis(Var list, std::int64_t axis, std::int64_t rank) {
  return reshape(list, with_extent(Shape(rank, 1), axis, list.dim(0)));
}

Shape view_contents(Var x, const Ints& shape, const kernels::View& source) {
  const Shape& known = *x.type().contents;
  const Ints all = all_axes(std::ssize(known));
  Ints picked(element_count(to_shape(shape)).value());
  kernels::strided_copy(shape, source, kernels::dense_view(shape), sizeof(std::int64_t))(
      all.data(), picked.data());
  return permuted(known, picked);
}

kernels::View broadcast_view(Ints shape, std::int64_t rank) {
  shape.insert(shape.begin(), rank - std::ssize(shape), 1);
  kernels::View view = kernels::dense_view(shape);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) view.strides[axis] = 0;
  }
  return view;
}

Type broadcast_type(Var x, Shape shape) {
  Type type{x.dtype(), std::move(shape)};
  if (shaped_contents(x) && may_have_contents(type.shape)) {
    type.contents = view_contents(x, to_ints(type.shape),
                                  broadcast_view(to_ints(x.shape()), std::ssize(type.shape)));
  }
  return type;
}

OpDef reshaping(OpDef op) {
  op.inputs = {{"x"}, {"axes", Role::setting, Arity::optional}};
  op.attrs = {{"axes", AttrType::integers, Attr()}};
  op.traits = {.view = true, .halves = true};
  op.vjp = [](const Backward& node) -> Gradients {
    return {reshape(node.grad(), node.input().shape())};
  };
  op.simplify = [](const Rewrite& node) {
    return node.has("axes") ? Results{reshape(node.input(), node.output().shape())}
                            : inline_settings(node);
  };
  return op;
}

std::vector<Var> cotangents_or_zeros(const Backward& op) {
  std::vector<Var> cotangents;
  for (std::size_t i = 0; i < op.outputs().size(); ++i) {
    cotangents.push_back(op.grad(i) ? op.grad(i) : zeros_like(op.output(i)));
  }
  return cotangents;
}

}  // namespace pullback::ops
