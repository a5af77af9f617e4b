#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/movement/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/movement/transpose_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

// A square of these vectors fits the registers.
template <class Word>
using SquareRow = hn::CappedTag<Word, (sizeof(Word) >= 4 ? 32 : 16) / sizeof(Word)>;

// Transposes the square in each 128-bit block of `count` vectors, by log2(count) perfect shuffles.
template <int count, class D, class V>
HWY_INLINE void transpose_blocks([[maybe_unused]] D d, [[maybe_unused]] V* v) {
#if HWY_TARGET != HWY_SCALAR
  constexpr int rounds = std::countr_zero(unsigned{count});
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
    V mixed[count];
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < count / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, v[i], v[i + count / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + count / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < count; ++i) v[i] = mixed[i];
  }
#endif
}

template <class Word>
HWY_INLINE void transpose_square(const std::byte* source, std::int64_t source_stride,
                                 std::byte* target, std::int64_t target_stride) {
  const SquareRow<Word> d;
  constexpr int side = lanes_of<SquareRow<Word>>;
  constexpr int block = std::min<int>(side, 16 / sizeof(Word));
  hn::Vec<SquareRow<Word>> v[side];
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) {
    v[i] = hn::LoadU(d, reinterpret_cast<const Word*>(source + i * source_stride));
  }
  transpose_blocks<block>(d, v);
#if HWY_TARGET != HWY_SCALAR
  if constexpr (side > block) {
    transpose_blocks<block>(d, v + block);
#pragma GCC unroll 4
    for (int i = 0; i < block; ++i) {
      const auto lower = hn::ConcatLowerLower(d, v[block + i], v[i]);
      v[block + i] = hn::ConcatUpperUpper(d, v[block + i], v[i]);
      v[i] = lower;
    }
  }
#endif
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) {
    hn::StoreU(v[i], d, reinterpret_cast<Word*>(target + i * target_stride));
  }
}

// Asks for the cache lines of a tile, a few at a time and in the order of memory.
struct TilePrefetcher {
  template <int lines>
  HWY_INLINE void advance() {
#pragma GCC unroll 4
    for (int i = 0; i < lines; ++i) prefetch(data, row + at + i * cache_line);
    at += lines * cache_line;
    if (at < row_bytes) return;
    at = 0;
    row += stride;
  }

  const std::byte* data;
  std::int64_t row, stride, row_bytes;
  std::int64_t at = 0;
};

HWY_INLINE void stream_lines(const std::byte* from, std::byte* to, std::int64_t bytes) {
  const AllLanes<std::uint8_t> d;
  for (std::int64_t i = 0; i < bytes; i += lanes_of<AllLanes<std::uint8_t>>) {
    hn::Stream(hn::Load(d, reinterpret_cast<const std::uint8_t*>(from + i)), d,
               reinterpret_cast<std::uint8_t*>(to + i));
  }
}

// A tile touches more rows than the processor's prefetcher follows, so it asks for the next tile,
// which lies `ahead`. The last square of each axis overlaps the one before, in place of a tail.
// To stream, a strip of rows is put together first, since lines must be written in one go.
template <class Word>
HWY_INLINE void transpose_tile(const std::byte* source, std::byte* target, CopyAxis rows,
                               CopyAxis columns, CopyAxis ahead, bool streams) {
  constexpr std::int64_t side = lanes_of<SquareRow<Word>>;
  constexpr std::int64_t size = sizeof(Word);
  constexpr int lines = side * side * size / cache_line;
  const std::int64_t row_bytes = columns.extent * size;
  streams = streams && fills_lines(target, rows.target) && row_bytes % cache_line == 0;
  alignas(cache_line) std::byte strip[side * 2 * transpose_band * size];
  TilePrefetcher reads{source, ahead.extent * ahead.source, columns.source, rows.extent * size};
  TilePrefetcher writes{target, ahead.extent * ahead.target, rows.target, row_bytes};
  for (std::int64_t r = 0; r < rows.extent; r += side) {
    const std::int64_t row = std::min(r, rows.extent - side);
    std::byte* const to = target + row * rows.target;
    for (std::int64_t c = 0; c < columns.extent; c += side) {
      const std::int64_t column = std::min(c, columns.extent - side);
      reads.advance<lines>();
      if (!streams) writes.advance<lines>();
      transpose_square<Word>(source + row * size + column * columns.source, columns.source,
                             (streams ? strip : to) + column * size,
                             streams ? row_bytes : rows.target);
    }
    for (std::int64_t i = 0; streams && i < side; ++i) {
      stream_lines(strip + i * row_bytes, to + i * rows.target, row_bytes);
    }
  }
}

// Cuts the longer axis into tiles; the last takes the remainder too.
template <class Word>
HWY_NOINLINE void transpose_tiles(const std::byte* source, std::byte* target, CopyAxis rows,
                                  CopyAxis columns, bool streams) {
  // The strip of a tile has room for so many columns.
  streams = streams && std::min(rows.extent, columns.extent) < 2 * transpose_band;
  CopyAxis& along = rows.extent > columns.extent ? rows : columns;
  for (std::int64_t left = along.extent;; left -= along.extent) {
    along.extent = left < 2 * transpose_band ? left : transpose_band;
    transpose_tile<Word>(source, target, rows, columns, along, streams);
    if (left == along.extent) break;
    source += along.extent * along.source;
    target += along.extent * along.target;
  }
  if (streams) hwy::FlushStream();
}

template <class Word, bool streams>
void transpose_plane(const std::byte* source, std::byte* target, CopyAxis rows, CopyAxis columns) {
  transpose_tiles<Word>(source, target, rows, columns, streams);
}

template <class Word>
constexpr Transposer transposer{transpose_plane<Word, false>, transpose_plane<Word, true>,
                                lanes_of<SquareRow<Word>>};

constexpr Transposer transposers[] = {transposer<std::uint8_t>, transposer<std::uint16_t>,
                                      transposer<std::uint32_t>, transposer<std::uint64_t>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(Transposer simd_transposer(std::size_t element_size), transposers,
                [std::countr_zero(element_size)])
