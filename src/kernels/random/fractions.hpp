// Uniform float32 numbers, many at a time.
#pragma once

#include <cstdint>

namespace pullback::kernels {

/// Writes the numbers at `count` positions from `first` on. The one at position i is word i % 4 of
/// `philox(key, 0, i / 4)`, cut to 24 bits, as a fraction in [0, 1).
using Fractions = void (*)(std::uint64_t key, std::int64_t first, std::int64_t count, float* y);

/// On the SIMD target in use.
Fractions uniform_fractions();

}  // namespace pullback::kernels
