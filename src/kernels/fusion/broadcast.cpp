#include "kernels/fusion/broadcast.hpp"

#include "core/checked.hpp"

namespace pullback::kernels {

ElementwiseFormula::Value broadcast_input(std::size_t position, const DenseOperand& input,
                                          std::span<const std::int64_t> shape) {
  ElementwiseFormula::Value value{ElementwiseFormula::Value::Place::input, position,
                                  input.element_size};
  if (BroadcastPattern pattern(input.shape, shape, input.element_size); !pattern.is_dense())
    value.pattern = std::move(pattern);
  return value;
}

Kernel broadcast_kernel(Loop loop, std::span<const DenseOperand> inputs,
                        const DenseOperand& output) {
  ElementwiseFormula formula{.count = checked_product(output.shape),
                             .instructions = {{loop, {}, inputs.size()}}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    formula.values.push_back(broadcast_input(i, inputs[i], output.shape));
    formula.instructions.front().inputs.push_back(i);
  }
  formula.values.push_back({ElementwiseFormula::Value::Place::output, 0, output.element_size});
  return ElementwiseProgram(formula);
}

}  // namespace pullback::kernels
