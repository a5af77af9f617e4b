// Runs one element-wise loop over operands that broadcast.
#pragma once

#include <span>
#include <vector>

#include "kernels/fusion/elementwise_program.hpp"

namespace pullback::kernels {

struct DenseOperand {
  std::vector<std::int64_t> shape;
  std::size_t element_size;
};

/// The input at that position of a call, as a loop whose result has this shape reads it.
ElementwiseFormula::Value broadcast_input(std::size_t position, const DenseOperand& input,
                                          std::span<const std::int64_t> shape);

/// A kernel that applies `loop` to inputs that broadcast to the output as in NumPy. It needs no
/// scratch. The output may be the memory of an input of its shape and size.
Kernel broadcast_kernel(Loop loop, std::span<const DenseOperand> inputs,
                        const DenseOperand& output);

}  // namespace pullback::kernels
