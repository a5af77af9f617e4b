// Sorting and searching, for any dtype. NaN is the largest value and equals itself; -0 equals 0.
#pragma once

#include <cstdint>

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// The indices of the first `count` elements along the axis in a stable sort.
ScratchKernel argsort(AroundAxis x, DType dtype, std::int64_t count, bool descending, int threads);

/// Inputs: ascending [rows, length] and values [rows, count]. For each value, how many elements of
/// its row are less, or with `or_equal` not greater.
Kernel searchsorted(std::int64_t rows, std::int64_t length, std::int64_t count, DType dtype,
                    bool or_equal);

/// Numbers the distinct rows of a matrix, in lexicographic order if `sorted` and else by first
/// occurrence, and gives each row its number.
ScratchKernel factorize(std::int64_t rows, std::int64_t width, DType dtype, bool sorted);

}  // namespace pullback::kernels
