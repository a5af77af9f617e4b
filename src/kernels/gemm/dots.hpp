// A vector times a matrix whose columns are vectors of adjacent elements.
#pragma once

#include <cstdint>

#include "kernels/gemm/tiles.hpp"

namespace pullback::kernels {

/// c[n] = the dot product of a with column n of b, plus bias[n] unless that is null. The bits of an
/// element do not depend on the other columns.
template <class T>
using DotProducts = void (*)(const T* a, MatrixView<const T> b, std::int64_t depth,
                             std::int64_t columns, const T* bias, T* c);

/// The routine for float or double on the SIMD target in use.
template <class T>
const DotProducts<T>& dot_products();

}  // namespace pullback::kernels
