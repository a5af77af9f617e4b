// Exact products and convolutions of bytes less their zero points, summed in int32.
#pragma once

#include "kernels/conv/conv.hpp"

namespace pullback::kernels {

/// A matrix of weights, which is stored as [depth, columns], or the other way if `transposed`.
struct ByteWeights {
  std::int64_t depth, columns;
  bool transposed, is_signed;

  bool operator==(const ByteWeights&) const = default;
};

/// The int32 words that they take once they are packed. That depends on the SIMD target.
std::int64_t packed_words(const ByteWeights& w);

/// (w, its zero points) -> the packed weights. There is a zero point for each column, or null.
Kernel byte_packing_kernel(const ByteWeights& w);

/// (x, packed weights, the zero point of x or null) -> y, then the epilogue. The convolution has
/// one group, and pads with the zero point. Without a window it is a matrix product. No extent is
/// 0.
ScratchKernel integer_product_kernel(const ConvShape& shape, bool is_x_signed, Epilogue epilogue,
                                     int threads);

}  // namespace pullback::kernels
