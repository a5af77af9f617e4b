// A pass of the convolution as transforms around a batch of matrix products, run block by block.
#pragma once

#include "kernels/tiling/axis.hpp"
#include "kernels/winograd/blocking.hpp"
#include "kernels/winograd/operands.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels::winograd {

ScratchKernel product_kernel(const Operands& operands, const Blocking& blocking, int threads,
                             Epilogue epilogue);

}  // namespace pullback::kernels::winograd
