// Runs one element-wise loop over operands that broadcast.
#pragma once

#include <span>
#include <vector>

#include "kernels/movement/strided_copy.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

struct DenseOperand {
  std::vector<std::int64_t> shape;
  std::size_t element_size;
};

/// The view that repeats a tensor of that shape over `output`. Throws unless it broadcasts.
View repeating_view(std::span<const std::int64_t> shape, std::span<const std::int64_t> output);

/// A kernel that applies `loop` to inputs that broadcast to the output as in NumPy. It needs no
/// scratch. The output may be the memory of an input of its shape and size.
Kernel broadcast_kernel(Loop loop, std::span<const DenseOperand> inputs,
                        const DenseOperand& output);

}  // namespace pullback::kernels
