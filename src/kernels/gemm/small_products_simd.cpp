#include <algorithm>

#include "kernels/gemm/small_products.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/small_products_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;

// Some rows of one product, for whole vectors of columns from `column` on. Returns the first column
// that is left.
template <int fixed_depth, class D, class T>
HWY_INLINE int64_t multiply_columns(D d, const SmallProducts<T>& p, int64_t column) {
  for (; column + lanes_of<D> <= p.columns; column += lanes_of<D>) {
    const T* const b = p.b + column * p.b_strides.column;
    hn::Vec<D> held[std::max(fixed_depth, 1)];
#pragma GCC unroll 8
    for (int k = 0; k < fixed_depth; ++k) held[k] = hn::LoadU(d, b + k * p.b_strides.row);
    const T* a = p.a;
    T* c = p.c + column;
    for (int64_t m = 0; m < p.rows; ++m, a += p.a_strides.row, c += p.columns) {
      auto sum = hn::Zero(d);
      if constexpr (fixed_depth > 0) {
#pragma GCC unroll 8
        for (int k = 0; k < fixed_depth; ++k)
          sum = hn::MulAdd(hn::Set(d, a[k * p.a_strides.column]), held[k], sum);
      } else {
        for (int64_t k = 0; k < p.depth; ++k) {
          sum = hn::MulAdd(hn::Set(d, a[k * p.a_strides.column]),
                           hn::LoadU(d, b + k * p.b_strides.row), sum);
        }
      }
      hn::StoreU(p.bias != nullptr ? sum + hn::LoadU(d, p.bias + column) : sum, d, c);
    }
  }
  return column;
}

template <int depth, class T>
void multiply_rows(const SmallProducts<T>& all, Range rows) {
  // The rows of a tall matrix should stay in the cache for the next columns.
  constexpr int64_t together = 128;
  SmallProducts<T> p = all;
  p.c += rows.begin * p.columns;
  int64_t matrix = rows.begin == 0 ? 0 : rows.begin / all.rows;
  for (int64_t row = rows.begin - matrix * all.rows, left = rows.size; left > 0; left -= p.rows) {
    p.rows = std::min({left, all.rows - row, together});
    p.a = all.a + p.a_batch[matrix] + row * p.a_strides.row;
    p.b = all.b + p.b_batch[matrix];
    int64_t column = 0;
    if (p.b_strides.column == 1) {
      column = multiply_columns<depth>(hn::CappedTag<T, 32 / sizeof(T)>(), p, column);
      column = multiply_columns<depth>(hn::CappedTag<T, 2>(), p, column);
    }
    multiply_columns<depth>(OneLane<T>(), p, column);
    p.c += p.rows * p.columns;
    row += p.rows;
    if (row < all.rows) continue;
    row = 0;
    ++matrix;
  }
}

template <class T>
constexpr SmallProductLoops<T> loops = {
    multiply_rows<0, T>, multiply_rows<1, T>, multiply_rows<2, T>, multiply_rows<3, T>,
    multiply_rows<4, T>, multiply_rows<5, T>, multiply_rows<6, T>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(small_product_loops, SmallProductLoops, loops)
