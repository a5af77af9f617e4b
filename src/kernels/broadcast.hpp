// Runs an element-wise loop over operands that broadcast.
#pragma once

#include <span>
#include <vector>

#include "kernels/epilogue.hpp"

namespace pullback::kernels {

struct DenseOperand {
  std::vector<std::int64_t> shape;
  std::size_t element_size;
};

/// A kernel that applies `loop`, then the epilogue, to inputs that broadcast to the output as in
/// NumPy. It needs no scratch. The output may be the memory of an input of its shape and size.
Kernel broadcast_kernel(Loop loop, std::span<const DenseOperand> inputs, const DenseOperand& output,
                        Epilogue epilogue);

}  // namespace pullback::kernels
