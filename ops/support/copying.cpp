#include "ops/support/copying.hpp"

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

}  // namespace pullback::ops
