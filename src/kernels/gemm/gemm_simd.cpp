// One block of a matrix product. b is packed into panels one tile wide, which stream from the L2
// cache; a strip of a, one tile high, meets every panel in turn while it is in the L1 cache.
#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/gemm/gemm.hpp"
#include "kernels/gemm/gemm_block.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/gemm_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

// The tile's sums, one row of a panel and one element of a must fit in the vector registers: 32 on
// AVX-512 and 64-bit Arm, else 16. Each row also takes a general register, of which x86 has 15.
constexpr int tile_rows = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 ? 8 : 6;
constexpr int tile_vectors = HWY_ARCH_ARM_A64 ? 4 : 2;
// With fewer rows a tile waits for its own sums, and gets no faster.
constexpr int short_tile_rows = 4;

template <class T>
using Tag = hn::CappedTag<T, depthwise_slack / tile_vectors / sizeof(T)>;
template <class T>
constexpr int64_t lanes = hn::MaxLanes(Tag<T>());
template <class T>
constexpr int64_t tile_columns = tile_vectors * lanes<T>;

bool adjacent(const int64_t* offsets, int64_t count) {
  int64_t differences = 0;
  for (int64_t i = 1; i < count; ++i) differences |= (offsets[i] - offsets[0]) ^ i;
  return differences == 0;
}

/// What the sums of a column start from.
template <class T>
T initial_value(const GemmBlock<T>& block, int64_t column) {
  return block.bias.data && !block.accumulate ? block.bias.data[block.bias.columns[column]] : T{0};
}

template <class T>
void start_sums(const GemmBlock<T>& block, T* sums) {
  for (int64_t n = 0; n < block.columns; ++n) sums[n] = initial_value(block, n);
}

/// Stores, or adds, `count` sums to one row of c, wherever its columns lie.
template <class T>
HWY_NOINLINE void scatter_sums(const GemmBlock<T>& block, int64_t row, int64_t column,
                               const T* sums, int64_t count) {
  T* const c = block.c.data + block.c.rows[row];
  const int64_t* const columns = block.c.columns + column;
  if (block.accumulate) {
    for (int64_t n = 0; n < count; ++n) c[columns[n]] += sums[n];
  } else {
    for (int64_t n = 0; n < count; ++n) c[columns[n]] = sums[n];
  }
}

/// Applies the epilogue to some rows of c, in runs as long as their layout allows.
template <class T>
void finish_rows(const GemmBlock<T>& block, int64_t begin, int64_t end, bool dense) {
  if (block.epilogue == nullptr || block.epilogue->empty()) return;
  const MatrixBlock<T>& c = block.c;
  for (int64_t row = begin; row < end;) {
    T* const values = c.data + c.rows[row++];
    if (dense) {
      int64_t count = block.columns;
      for (; row < end && c.data + c.rows[row] == values + count; ++row) count += block.columns;
      run_epilogue(*block.epilogue, values + c.columns[0], count);
    } else {
      for (int64_t n = 0; n < block.columns; ++n) {
        run_epilogue(*block.epilogue, values + c.columns[n], 1);
      }
    }
  }
}

template <class T>
void store_row(const GemmBlock<T>& block, int64_t row, const T* sums) {
  scatter_sums(block, row, 0, sums, block.columns);
  finish_rows(block, row, row + 1, adjacent(block.c.columns, block.columns));
}

// Packing. A panel is a row of initial values and then `depth` rows of b, all padded with zeros to
// the width of a tile.

/// target[k][n] = source[columns[n] + k], for 4 values of k and of n.
template <class T>
HWY_INLINE void transpose_square(const T* source, const int64_t* columns, T* target) {
  constexpr int64_t width = tile_columns<T>;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) {
    const hn::Full128<T> d;
    const auto c0 = hn::LoadU(d, source + columns[0]);
    const auto c1 = hn::LoadU(d, source + columns[1]);
    const auto c2 = hn::LoadU(d, source + columns[2]);
    const auto c3 = hn::LoadU(d, source + columns[3]);
    const auto low02 = hn::InterleaveLower(d, c0, c2);
    const auto low13 = hn::InterleaveLower(d, c1, c3);
    const auto high02 = hn::InterleaveUpper(d, c0, c2);
    const auto high13 = hn::InterleaveUpper(d, c1, c3);
    hn::Store(hn::InterleaveLower(d, low02, low13), d, target);
    hn::Store(hn::InterleaveUpper(d, low02, low13), d, target + width);
    hn::Store(hn::InterleaveLower(d, high02, high13), d, target + 2 * width);
    hn::Store(hn::InterleaveUpper(d, high02, high13), d, target + 3 * width);
    return;
  }
#endif
  for (int64_t k = 0; k < 4; ++k) {
    for (int64_t n = 0; n < 4; ++n) target[k * width + n] = source[columns[n] + k];
  }
}

/// Packs `count` columns that may lie anywhere; quickly if their rows are adjacent.
template <class T>
void gather_panel(MatrixBlock<const T> b, int64_t depth, int64_t count, bool rows_adjacent,
                  T* HWY_RESTRICT target) {
  constexpr int64_t width = tile_columns<T>;
  if (count < width) std::fill_n(target, depth * width, T{0});
  const int64_t square_depth = rows_adjacent ? depth / 4 * 4 : 0;
  const int64_t square_count = count / 4 * 4;
  for (int64_t n = 0; n < square_count; n += 4) {
    const int64_t columns[] = {b.columns[n], b.columns[n + 1], b.columns[n + 2], b.columns[n + 3]};
    for (int64_t k = 0; k < square_depth; k += 4) {
      transpose_square(b.data + b.rows[0] + k, columns, target + k * width + n);
    }
  }
  for (int64_t k = square_count == count ? square_depth : 0; k < depth; ++k) {
    for (int64_t n = k < square_depth ? square_count : 0; n < count; ++n) {
      target[k * width + n] = b.data[b.rows[k] + b.columns[n]];
    }
  }
}

template <class T>
HWY_NOINLINE void pack_panels(const GemmBlock<T>& block, T* HWY_RESTRICT panels) {
  constexpr int64_t width = tile_columns<T>;
  const Tag<T> d;
  const MatrixBlock<const T> b = block.b;
  const int64_t depth = block.depth;
  const bool rows_adjacent = adjacent(b.rows, depth);
  // Panels of adjacent columns are copied together, so that b is read along its rows.
  struct {
    int64_t source;
    T* target;
  } copies[gemm_block_columns / width];
  int64_t copy_count = 0;
  for (int64_t column = 0; column < block.columns; column += width) {
    T* const panel = panels + column * (depth + 1);
    const int64_t count = std::min(width, block.columns - column);
    for (int64_t n = 0; n < width; ++n) panel[n] = n < count ? initial_value(block, column + n) : 0;
    if (count == width && adjacent(b.columns + column, width)) {
      copies[copy_count++] = {b.columns[column], panel + width};
    } else {
      gather_panel<T>({b.data, b.rows, b.columns + column}, depth, count, rows_adjacent,
                      panel + width);
    }
  }
  if (copy_count == 0) return;
  for (int64_t k = 0; k < depth; ++k) {
    const T* const row = b.data + b.rows[k];
    const T* const ahead = b.data + b.rows[std::min(k + 8, depth - 1)];
    for (int64_t i = 0; i < copy_count; ++i) {
      const auto [source, target] = copies[i];
      hwy::Prefetch(ahead + source);
#pragma GCC unroll 4
      for (int64_t n = 0; n < width; n += lanes<T>) {
        hn::Store(hn::LoadU(d, row + source + n), d, target + k * width + n);
      }
    }
  }
}

/// Strips of a that are packed together, so that most of each cache line is used at once.
template <class T>
constexpr int64_t packed_strips = 32 / sizeof(T);
constexpr int64_t packed_strip_size = tile_rows * gemm_block_depth;

template <std::size_t Count>
constexpr std::array<int64_t, Count> multiples_of(int64_t step) {
  std::array<int64_t, Count> result{};
  for (std::size_t i = 1; i < Count; ++i) result[i] = result[i - 1] + step;
  return result;
}

constexpr auto packed_rows = multiples_of<tile_rows>(1);
constexpr auto packed_columns = multiples_of<gemm_block_depth>(tile_rows);

/// Packs whole strips from `a`, whose rows are adjacent. In place, each step along the depth of
/// such a strip would take another cache line.
template <class T>
HWY_NOINLINE void pack_strips(MatrixBlock<const T> a, int64_t depth, int64_t count,
                              T* HWY_RESTRICT strips) {
  for (int64_t k = 0; k < depth; ++k) {
    const T* const source = a.data + a.rows[0] + a.columns[k];
    const T* const ahead = a.data + a.rows[0] + a.columns[std::min(k + 8, depth - 1)];
    for (int64_t i = 0; i < count; ++i) {
      hwy::Prefetch(ahead + i * tile_rows);
      std::memcpy(strips + i * packed_strip_size + k * tile_rows, source + i * tile_rows,
                  tile_rows * sizeof(T));
    }
  }
}

// The register tile.

/// Computes `count` rows of c from `row` on, which are at most `Rows`. `a` starts at that row.
template <int Rows, bool Depthwise, class T>
HWY_NOINLINE void multiply_strip(const GemmBlock<T>& block, const MatrixBlock<const T>& a,
                                 const T* panel, int64_t row, int64_t count, bool dense) {
  constexpr int64_t width = tile_columns<T>;
  const Tag<T> d;
  using Vector = hn::Vec<Tag<T>>;
  // Missing rows repeat the last one, and are not stored.
  const T* a_rows[Rows];
  T* c_rows[Rows];
#pragma GCC unroll 8
  for (int64_t m = 0; m < Rows; ++m) {
    a_rows[m] = a.data + a.rows[std::min(m, count - 1)];
    c_rows[m] = block.c.data + block.c.rows[row + std::min(m, count - 1)] + block.c.columns[0];
  }
  const int64_t* const a_columns = a.columns;
  const int64_t* const a_end = a_columns + block.depth;
  const bool accumulate = block.accumulate;

  for (int64_t column = 0; column < block.columns; column += width) {
    const bool whole = dense && count == Rows && column + width <= block.columns;
    Vector sums[Rows][tile_vectors];
#pragma GCC unroll 8
    for (int m = 0; m < Rows; ++m) {
      if (whole) hwy::Prefetch(c_rows[m] + column + width - 1);
#pragma GCC unroll 4
      for (int v = 0; v < tile_vectors; ++v) sums[m][v] = hn::Load(d, panel + v * lanes<T>);
    }
    panel += width;

#pragma GCC unroll 2
    for (const int64_t* k = a_columns; k != a_end; ++k, panel += width) {
      const int64_t offset = Depthwise ? *k + column : *k;
#pragma GCC unroll 8
      for (int m = 0; m < Rows; ++m) {
#pragma GCC unroll 4
        for (int v = 0; v < tile_vectors; ++v) {
          const Vector left = Depthwise ? hn::LoadU(d, a_rows[m] + offset + v * lanes<T>)
                                        : hn::Set(d, a_rows[m][offset]);
          sums[m][v] = hn::MulAdd(left, hn::Load(d, panel + v * lanes<T>), sums[m][v]);
        }
      }
    }

    HWY_ALIGN T edge[Rows][width];
#pragma GCC unroll 8
    for (int m = 0; m < Rows; ++m) {
      T* const target = whole ? c_rows[m] + column : edge[m];
#pragma GCC unroll 4
      for (int v = 0; v < tile_vectors; ++v) {
        T* const values = target + v * lanes<T>;
        hn::StoreU(whole && accumulate ? hn::Add(hn::LoadU(d, values), sums[m][v]) : sums[m][v], d,
                   values);
      }
    }
    if (whole) continue;
    for (int64_t m = 0; m < count; ++m) {
      scatter_sums(block, row + m, column, edge[m], std::min(width, block.columns - column));
    }
  }
}

template <class T>
void multiply_tiles(const GemmBlock<T>& block) {
  alignas(64) T panels[gemm_block_bytes / sizeof(T) + gemm_block_columns];
  pack_panels(block, panels);
  const bool dense = adjacent(block.c.columns, block.columns);
  const bool may_pack = !block.depthwise && block.columns >= 4 * tile_columns<T>;
  alignas(64) T strips[packed_strips<T> * packed_strip_size];
  for (int64_t row = 0; row < block.rows;) {
    const int64_t left = block.rows - row;
    // Two short strips take less time than a full one and a nearly empty one.
    const bool is_short =
        left <= short_tile_rows || (left > tile_rows && left <= 2 * int64_t{short_tile_rows});
    const int64_t count = std::min<int64_t>(left, is_short ? short_tile_rows : tile_rows);
    const MatrixBlock<const T> a{block.a.data, block.a.rows + row, block.a.columns};
    // The last rows are left to the short strips.
    const int64_t whole_strips = std::min(packed_strips<T>, (left - short_tile_rows) / tile_rows);
    if (may_pack && whole_strips > 0 && adjacent(a.rows, tile_rows) &&
        adjacent(a.rows, whole_strips * tile_rows)) {
      pack_strips(a, block.depth, whole_strips, strips);
      for (int64_t i = 0; i < whole_strips; ++i, row += tile_rows) {
        const MatrixBlock<const T> strip{strips + i * packed_strip_size, packed_rows.data(),
                                         packed_columns.data()};
        multiply_strip<tile_rows, false>(block, strip, panels, row, tile_rows, dense);
        finish_rows(block, row, row + tile_rows, dense);
      }
      continue;
    }
    if (block.depthwise) {
      multiply_strip<tile_rows, true>(block, a, panels, row, count, dense);
    } else if (is_short) {
      multiply_strip<short_tile_rows, false>(block, a, panels, row, count, dense);
    } else {
      multiply_strip<tile_rows, false>(block, a, panels, row, count, dense);
    }
    finish_rows(block, row, row + count, dense);
    row += count;
  }
}

// Single rows, which use each element of b once and so would gain nothing from packing it.

/// sums += the sum over k of weight(k) * row(k), for `Count` rows of adjacent elements.
template <int Count, class T>
HWY_INLINE void add_scaled_rows(const T* const (&rows)[Count], const T (&weights)[Count],
                                int64_t columns, T* HWY_RESTRICT sums) {
  const Tag<T> d;
  int64_t n = 0;
  for (; n + lanes<T> <= columns; n += lanes<T>) {
    auto sum = hn::Load(d, sums + n);
#pragma GCC unroll 8
    for (int k = 0; k < Count; ++k) {
      sum = hn::MulAdd(hn::Set(d, weights[k]), hn::LoadU(d, rows[k] + n), sum);
    }
    hn::Store(sum, d, sums + n);
  }
  for (; n < columns; ++n) {
    for (int k = 0; k < Count; ++k) sums[n] += weights[k] * rows[k][n];
  }
}

/// Adds the rows of b from `k` on, `Count` at a time, and returns the first that is left over.
template <int Count, class T>
int64_t combine_rows(const GemmBlock<T>& block, int64_t k, T* sums) {
  for (; k + Count <= block.depth; k += Count) {
    const T* rows[Count];
    T weights[Count];
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) {
      rows[i] = block.b.data + block.b.rows[k + i] + block.b.columns[0];
      weights[i] = block.a.data[block.a.rows[0] + block.a.columns[k + i]];
    }
    add_scaled_rows(rows, weights, block.columns, sums);
  }
  return k;
}

/// Adds the dot product of a's row with each column of b. Both are adjacent along the depth.
template <class T>
void add_dot_products(const GemmBlock<T>& block, T* sums) {
  constexpr int together = 4;
  const Tag<T> d;
  const T* const a = block.a.data + block.a.rows[0] + block.a.columns[0];
  const int64_t vector_depth = block.depth / lanes<T> * lanes<T>;
  for (int64_t n = 0; n < block.columns; n += together) {
    const T* b[together];
    hn::Vec<Tag<T>> dots[together];
#pragma GCC unroll 4
    for (int i = 0; i < together; ++i) {
      b[i] = block.b.data + block.b.rows[0] + block.b.columns[std::min(n + i, block.columns - 1)];
      dots[i] = hn::Zero(d);
    }
    for (int64_t k = 0; k < vector_depth; k += lanes<T>) {
#pragma GCC unroll 4
      for (int i = 0; i < together; ++i) {
        dots[i] = hn::MulAdd(hn::LoadU(d, a + k), hn::LoadU(d, b[i] + k), dots[i]);
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < together; ++i) {
      T dot = hn::GetLane(hn::SumOfLanes(d, dots[i]));
      for (int64_t k = vector_depth; k < block.depth; ++k) dot += a[k] * b[i][k];
      if (n + i < block.columns) sums[n + i] += dot;
    }
  }
}

template <class T>
void multiply(const GemmBlock<T>& block) {
  if (block.depth == 0) {
    HWY_ALIGN T sums[gemm_block_columns];
    start_sums(block, sums);
    for (int64_t row = 0; row < block.rows; ++row) store_row(block, row, sums);
    return;
  }
  const bool single = block.rows == 1 && !block.depthwise;
  const bool by_dots =
      single && adjacent(block.b.rows, block.depth) && adjacent(block.a.columns, block.depth);
  const bool by_rows = single && adjacent(block.b.columns, block.columns);
  if (!by_dots && !by_rows) return multiply_tiles(block);

  HWY_ALIGN T sums[gemm_block_columns];
  start_sums(block, sums);
  if (by_dots && (!by_rows || block.columns == 1)) {
    add_dot_products(block, sums);
  } else {
    combine_rows<1>(block, combine_rows<8>(block, 0, sums), sums);
  }
  store_row(block, 0, sums);
}

template <class T>
void add_parts(const GemmBlock<T>& block, const T* parts, int64_t count, int64_t stride) {
  HWY_ALIGN T sums[gemm_block_columns];
  start_sums(block, sums);
  for (int64_t i = 0; i < count; ++i) {
    add_scaled_rows<1, T>({parts + i * stride}, {T{1}}, block.columns, sums);
  }
  store_row(block, 0, sums);
}

template <class T>
constexpr GemmRoutines<T> routines{tile_rows, tile_columns<T>, multiply<T>, add_parts<T>};

const GemmRoutines<float>* float_gemm() { return &routines<float>; }
const GemmRoutines<double>* double_gemm() { return &routines<double>; }

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pullback::kernels {

HWY_EXPORT(float_gemm);
HWY_EXPORT(double_gemm);

template <>
GemmRoutines<float> gemm_routines() {
  return *HWY_DYNAMIC_DISPATCH(float_gemm)();
}

template <>
GemmRoutines<double> gemm_routines() {
  return *HWY_DYNAMIC_DISPATCH(double_gemm)();
}

}  // namespace pullback::kernels
#endif
