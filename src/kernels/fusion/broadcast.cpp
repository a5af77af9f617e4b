#include "kernels/fusion/broadcast.hpp"

#include "core/checked.hpp"
#include "core/fail.hpp"
#include "kernels/fusion/elementwise_pass.hpp"

namespace pullback::kernels {

View repeating_view(std::span<const std::int64_t> shape, std::span<const std::int64_t> output) {
  if (shape.size() > output.size()) {
    fail("an operand of rank {} does not broadcast to rank {}.", shape.size(), output.size());
  }
  View view{.strides = std::vector<std::int64_t>(output.size())};
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::int64_t own = shape[shape.size() - back];
    const std::int64_t extent = output[output.size() - back];
    if (own == 1) continue;
    if (own != extent) {
      fail("an extent of {} does not broadcast to {} on axis -{}.", own, extent, back);
    }
    view.strides[output.size() - back] = stride;
    stride *= own;
  }
  return view;
}

Kernel broadcast_kernel(Loop loop, std::span<const DenseOperand> inputs,
                        const DenseOperand& output) {
  using Source = ElementwiseFormula::Value::Source;
  if (checked_product(output.shape) == 0) return [](const Buffers& /*buffers*/) {};
  ElementwiseFormula formula{.extents = output.shape,
                             .numbering = dense_view(output.shape),
                             .instructions = {{loop, {}, inputs.size()}},
                             .stores = {{inputs.size(), 0, dense_view(output.shape)}}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    formula.values.push_back(
        {Source::input, inputs[i].element_size, i, repeating_view(inputs[i].shape, output.shape)});
    formula.instructions.front().inputs.push_back(i);
  }
  formula.values.push_back({Source::instruction, output.element_size});
  return ElementwisePass({std::move(formula)});
}

}  // namespace pullback::kernels
