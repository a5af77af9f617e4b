// Products with a matrix of few bits, of which no float32 copy is ever made.
#pragma once

#include "kernels/few_bits/formats.hpp"
#include "kernels/tiling/axis.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

struct StoredProduct {
  StoredLayout w;
  /// The rows of a, and those of w as it is stored.
  std::int64_t rows, stored_rows;
  bool transposes_w;
};

/// (a, codes, bias, scales, zeros) -> a w + bias in float32, then the epilogue. No extent is 0.
ScratchKernel stored_product_kernel(const StoredProduct& product, Epilogue epilogue, int threads);

}  // namespace pullback::kernels
