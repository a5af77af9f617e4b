// SIMD loops over the sums of quantised products.
#pragma once

#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// It wraps around. On the SIMD target in use.
Loop int32_add_loop();

}  // namespace pullback::kernels
