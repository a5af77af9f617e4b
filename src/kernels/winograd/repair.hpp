// The transforms mix all pixels of a patch, so one infinity would turn a whole tile into NaN.
#pragma once

#include "kernels/winograd/operands.hpp"

namespace pullback::kernels::winograd {

/// Replaces each NaN or infinity in a block of the result by the sum of its own terms. The inputs
/// are left, right and the bias, which may be null.
void repair(const Operands& operands, const float* left, const float* right, const float* bias,
            float* result, TileBlock block);

}  // namespace pullback::kernels::winograd
