// Concatenation along an inner axis.
#pragma once

#include <cstdint>
#include <vector>

#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// Lays matrices with that many rows and these widths side by side, in one pass over the result.
Kernel join_rows_kernel(std::int64_t rows, std::vector<std::int64_t> widths,
                        std::size_t element_size);

}  // namespace pullback::kernels
