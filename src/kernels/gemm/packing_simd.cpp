// Copies of operands in the order in which register tiles read them.
#include <algorithm>
#include <cstring>

#include "kernels/gemm/tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/packing_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/gemm/tile_shape.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;

/// Rows that lie far apart defeat the processor's own prefetching.
constexpr int64_t rows_ahead = 8;

bool are_adjacent(Steps steps, int64_t first, int64_t count) {
  if (steps.table == nullptr) return steps.stride == 1;
  int64_t differences = 0;
  for (int64_t i = 1; i < count; ++i) differences |= (steps[first + i] - steps[first]) ^ i;
  return differences == 0;
}

/// Copies whole panels of adjacent columns. They go together, so that b is read along its rows.
template <class T>
void copy_panels(const T* source, Steps rows, int64_t depth, int64_t columns,
                 T* HWY_RESTRICT target) {
  constexpr int64_t width = panel_width<T>;
  const AllLanes<T> d;
  for (int64_t k = 0; k < depth; ++k) {
    const T* const row = source + rows[k];
    const T* const ahead = source + rows[std::min(k + rows_ahead, depth - 1)];
    for (int64_t column = 0; column < columns; column += width) {
      prefetch(ahead, column);
#pragma GCC unroll 4
      for (int64_t n = 0; n < width; n += lanes_of<AllLanes<T>>) {
        hn::StoreU(hn::LoadU(d, row + column + n), d, target + column * depth + k * width + n);
      }
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Vectors of one or two quads, which are the 16 bytes within which lanes interleave.
template <class T>
using SquareTag = hn::CappedTag<T, 32 / sizeof(T)>;
template <class T>
constexpr int64_t quad = 16 / sizeof(T);

/// A quad of the first column and, in a vector of two, one of the column as many further on.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_quads(D d, const T* const* columns, int64_t k) {
  if constexpr (lanes_of<D> == quad<T>) {
    return hn::LoadU(d, columns[0] + k);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, columns[quad<T>] + k), hn::LoadU(half, columns[0] + k));
  }
}

/// Transposes one vector's worth of columns, whose rows are adjacent, a quad of rows at a time.
template <class T>
void transpose_columns(MatrixView<const T> b, int64_t depth, T* HWY_RESTRICT target) {
  constexpr int64_t width = panel_width<T>;
  const SquareTag<T> d;
  const T* columns[lanes_of<SquareTag<T>>];
#pragma GCC unroll 8
  for (int64_t n = 0; n < lanes_of<SquareTag<T>>; ++n) columns[n] = b.data + b.columns[n];
  for (int64_t k = 0; k < depth; k += quad<T>, target += quad<T> * width) {
    const auto store_rows = [&](auto left, auto right, T* first) HWY_ATTR {
      hn::StoreU(hn::InterleaveLower(d, left, right), d, first);
      hn::StoreU(hn::InterleaveUpper(d, left, right), d, first + width);
    };
    const auto c0 = load_quads(d, columns, k);
    const auto c1 = load_quads(d, columns + 1, k);
    if constexpr (quad<T> == 2) {
      store_rows(c0, c1, target);
    } else {
      const auto c2 = load_quads(d, columns + 2, k);
      const auto c3 = load_quads(d, columns + 3, k);
      store_rows(hn::InterleaveLower(d, c0, c2), hn::InterleaveLower(d, c1, c3), target);
      store_rows(hn::InterleaveUpper(d, c0, c2), hn::InterleaveUpper(d, c1, c3),
                 target + 2 * width);
    }
  }
}
#endif

/// Packs one panel of `count` columns that may lie anywhere.
template <class T>
void gather_panel(MatrixView<const T> b, int64_t depth, int64_t count, T* HWY_RESTRICT target) {
  constexpr int64_t width = panel_width<T>;
  if (count < width) std::fill_n(target, depth * width, T{0});
  if (b.columns.adjacent()) {
    for (int64_t k = 0; k < depth; ++k) {
      const T* const row = b.data + b.rows[k];
      for_each_vector<T>(count, [&](auto d, int64_t n) HWY_ATTR {
        hn::StoreU(hn::LoadU(d, row + n), d, target + k * width + n);
      });
    }
    return;
  }
  int64_t done_depth = 0;
  int64_t done_count = 0;
#if HWY_TARGET != HWY_SCALAR
  done_depth = b.rows.adjacent() ? depth / quad<T> * quad<T> : 0;
  for (; done_count + lanes_of<SquareTag<T>> <= count; done_count += lanes_of<SquareTag<T>>)
    transpose_columns(b.from(0, done_count), done_depth, target + done_count);
#endif
  for (int64_t n = 0; n < count; ++n) {
    const T* const column = b.data + b.columns[n];
    for (int64_t k = n < done_count ? done_depth : 0; k < depth; ++k) {
      target[k * width + n] = column[b.rows[k]];
    }
  }
}

}  // namespace

template <class T>
void pack_panels(MatrixView<const T> b, int64_t depth, int64_t columns, T* target) {
  constexpr int64_t width = panel_width<T>;
  for (int64_t column = 0; column < columns;) {
    int64_t end = column;
    while (end + width <= columns && are_adjacent(b.columns, end, width) &&
           b.columns[end] - b.columns[column] == end - column) {
      end += width;
    }
    if (end > column) {
      copy_panels(b.data + b.columns[column], b.rows, depth, end - column, target + column * depth);
    } else {
      end = std::min(column + width, columns);
      gather_panel(b.from(0, column), depth, end - column, target + column * depth);
    }
    column = end;
  }
}

template <class T>
void pack_strips(MatrixView<const T> a, int64_t rows, int64_t depth, T* HWY_RESTRICT target,
                 int64_t strip_stride) {
  constexpr int64_t height = tile_rows;
  for (int64_t k = 0; k < depth; ++k) {
    const T* const source = a.data + a.columns[k];
    const T* const ahead = a.data + a.columns[std::min(k + 2 * rows_ahead, depth - 1)];
    for (int64_t m = 0; m < rows; m += cache_line / int64_t{sizeof(T)}) prefetch(ahead, m);
    prefetch(ahead, rows - 1);
    T* strip = target + k * height;
    int64_t m = 0;
    for (; m + height <= rows; m += height, strip += strip_stride) {
      std::memcpy(strip, source + m, height * sizeof(T));
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < height - 1; ++i) {
      if (m + i < rows) strip[i] = source[m + i];
    }
  }
}

template void pack_panels(MatrixView<const float>, int64_t, int64_t, float*);
template void pack_strips(MatrixView<const float>, int64_t, int64_t, float*, int64_t);
template void pack_panels(MatrixView<const double>, int64_t, int64_t, double*);
template void pack_strips(MatrixView<const double>, int64_t, int64_t, double*, int64_t);

}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
