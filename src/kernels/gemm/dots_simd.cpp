#include <algorithm>

#include "kernels/gemm/dots.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/dots_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;

template <class T>
void multiply_by_dots(const T* a, MatrixView<const T> b, int64_t depth, int64_t columns,
                      const T* bias, T* c) {
  constexpr int together = 8;
  constexpr int64_t lanes = lanes_of<AllLanes<T>>;
  const AllLanes<T> d;
  const int64_t vector_depth = depth / lanes * lanes;
  for (int64_t n = 0; n < columns; n += together) {
    // Missing columns repeat the last one, and are not stored.
    const T* vectors[together];
    hn::Vec<AllLanes<T>> dots[together];
#pragma GCC unroll 8
    for (int i = 0; i < together; ++i) {
      vectors[i] = b.data + b.columns[std::min(n + i, columns - 1)];
      dots[i] = hn::Zero(d);
    }
    for (int64_t k = 0; k < vector_depth; k += lanes) {
      const auto left = hn::LoadU(d, a + k);
#pragma GCC unroll 8
      for (int i = 0; i < together; ++i) {
        dots[i] = hn::MulAdd(left, hn::LoadU(d, vectors[i] + k), dots[i]);
      }
    }
    T sums[together];
#pragma GCC unroll 8
    for (int i = 0; i < together; ++i) sums[i] = hn::GetLane(hn::SumOfLanes(d, dots[i]));
    for (int64_t i = 0; i < std::min<int64_t>(together, columns - n); ++i) {
      for (int64_t k = vector_depth; k < depth; ++k) sums[i] += a[k] * vectors[i][k];
      c[n + i] = bias != nullptr ? sums[i] + bias[n + i] : sums[i];
    }
  }
}

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(dot_products, DotProducts, multiply_by_dots)
