#include "ops/kit/copying.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {

Kernel view_copy_kernel(const Binding& op, const kernels::View& source) {
  const Ints shape = op.output_shape();
  return [copy = kernels::strided_copy(shape, source, kernels::dense_view(shape),
                                       size_of(op.input().dtype()))](const Buffers& buffers) {
    copy(buffers.inputs[0], buffers.outputs[0]);
  };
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

Var merge_last_axes(Var x) {
  Shape shape = subshape(x.shape(), 0, x.rank() - 2);
  shape.push_back(x.dim(-2) * x.dim(-1));
  return reshape(x, shape);
}

kernels::View broadcast_view(Ints shape, std::int64_t rank) {
  shape.insert(shape.begin(), rank - std::ssize(shape), 1);
  kernels::View view = kernels::dense_view(shape);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) view.strides[axis] = 0;
  }
  return view;
}

}  // namespace pullback::ops
