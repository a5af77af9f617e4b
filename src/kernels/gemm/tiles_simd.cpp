// A strip of a, one tile high, meets every panel of b in turn while it is in the L1 cache.
#include <algorithm>
#include <array>
#include <utility>

#include "kernels/gemm/tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/tiles_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/gemm/tile_shape.hpp"
#include "kernels/simd/export.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;

/// Steps along the depth between two prefetches.
constexpr int unrolled_steps = 4;

/// Convolutions in float64 get fewer and shorter loops, which are quicker to compile.
template <bool Table, class T>
constexpr bool is_rare = Table && sizeof(T) == 8;

/// Some rows of a product.
template <class T>
struct Strip {
  int64_t rows;
  const T* a[narrow_tile_rows];
  /// Where each row starts, in c and in the addend.
  int64_t c[narrow_tile_rows];
  /// How much further on in c a later strip lies, whose lines this one asks for.
  int64_t c_ahead;
  /// The strip's share of what is fetched meanwhile, if anything: its start, how far apart its
  /// panels are, and how much of each goes with each `unrolled_steps`.
  const T* b_ahead;
  int64_t ahead_per_panel;
  int64_t ahead_per_step;
};

/// Finishes the sums of a tile that hangs over the last column.
template <class T>
HWY_NOINLINE void store_edge(const TileProduct<T>& p, const Strip<T>& strip, int64_t column,
                             const T* sums) {
  int64_t n = 0;
  const auto store_vectors = [&](auto d) HWY_ATTR {
    for (; column + n + lanes_of<decltype(d)> <= p.columns; n += lanes_of<decltype(d)>) {
      for (int64_t m = 0; m < strip.rows; ++m) {
        const int64_t at = strip.c[m] + column + n;
        auto sum = hn::LoadU(d, sums + m * panel_width<T> + n);
        if (p.bias != nullptr) sum = hn::Add(sum, hn::LoadU(d, p.bias + column + n));
        if (p.addend != nullptr) sum = hn::Add(sum, hn::LoadU(d, p.addend + at));
        if (p.clamp) sum = clamped(sum, hn::Set(d, p.clamp->low), hn::Set(d, p.clamp->high));
        hn::StoreU(sum, d, p.c + at);
      }
    }
  };
  store_vectors(AllLanes<T>());
  store_vectors(hn::CappedTag<T, 4>());
  store_vectors(hn::CappedTag<T, 2>());
  store_vectors(OneLane<T>());
}

/// Sums in registers. A tile may be wider than a panel, or half as wide.
template <int Rows, int Vectors, class T>
struct Tile {
  using Tag = AllLanes<T>;
  static constexpr int64_t lanes = lanes_of<Tag>;
  static constexpr int64_t width = Vectors * lanes;

  // GCC compiles an implicit constructor for no SIMD target, and NEON's vectors need theirs.
  HWY_INLINE Tile() {}

  /// Calls `body(sum, m, n)` for the vector at each row m and column n.
  template <class Body>
  HWY_INLINE void for_each(const Body& body) {
#pragma GCC unroll 8
    for (int m = 0; m < Rows; ++m) {
#pragma GCC unroll 16
      for (int v = 0; v < Vectors; ++v) body(sums[m][v], m, v * lanes);
    }
  }

  HWY_INLINE void add_step(const T* const* a, int64_t k, const T* b, int64_t panel_stride) {
    for_each([&](auto& sum, int m, int64_t n) HWY_ATTR {
      const T* const right = b + n / panel_width<T> * panel_stride + n % panel_width<T>;
      sum = hn::MulAdd(hn::Set(Tag(), a[m][k]), hn::LoadU(Tag(), right), sum);
    });
  }

  HWY_INLINE void store(const TileProduct<T>& p, const Strip<T>& strip, int64_t column) {
    const Tag d;
    if constexpr (Vectors <= panel_vectors) {
      if (HWY_UNLIKELY(column + width > p.columns)) {
        HWY_ALIGN T edge[Rows * panel_width<T>];
        for_each([&](auto& sum, int m, int64_t n)
                     HWY_ATTR { hn::Store(sum, d, edge + m * panel_width<T> + n); });
        return store_edge(p, strip, column, edge);
      }
    }
    if (const T* const bias = p.bias) {
      for_each([&](auto& sum, int /*m*/, int64_t n)
                   HWY_ATTR { sum = hn::Add(sum, hn::LoadU(d, bias + column + n)); });
    }
    if (const T* const addend = p.addend) {
      for_each([&](auto& sum, int m, int64_t n) HWY_ATTR {
        sum = hn::Add(sum, hn::LoadU(d, addend + column + strip.c[m] + n));
      });
    }
    if (p.clamp) {
      const auto low = hn::Set(d, p.clamp->low);
      const auto high = hn::Set(d, p.clamp->high);
      for_each([&](auto& sum, int /*m*/, int64_t /*n*/)
                   HWY_ATTR { sum = clamped(sum, low, high); });
    }
    // For all the compiler knows a store changes the strip, so that is read first.
    T* c[Rows];
#pragma GCC unroll 8
    for (int m = 0; m < Rows; ++m) c[m] = p.c + column + strip.c[m];
    for_each([&](auto& sum, int m, int64_t n) HWY_ATTR { hn::StoreU(sum, d, c[m] + n); });
  }

  hn::Vec<Tag> sums[Rows][Vectors];
};

/// Computes the strip's tiles from `column`, which starts a panel, up to `end`.
template <int Rows, int Vectors, bool Table, class T>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const TileProduct<T>& p, const Strip<T>& strip,
                                             int64_t column, int64_t end) {
  using Sums = Tile<Rows, Vectors, T>;
  const int64_t a_stride = p.a.columns.stride;
  const int64_t b_stride = p.b.row_stride;
  const int64_t panel_stride = p.b.panel_stride;
  const int64_t ahead_per_panel = strip.ahead_per_panel, ahead_per_step = strip.ahead_per_step;
  constexpr int64_t line = cache_line / sizeof(T), panels = divide_up(Vectors, panel_vectors);
  for (; column < end; column += Sums::width) {
    Sums tile;
    tile.for_each([](auto& sum, int /*m*/, int64_t /*n*/)
                      HWY_ATTR { sum = hn::Zero(AllLanes<T>()); });
    const T* const first_used = p.addend != nullptr ? p.addend : p.c;
    tile.for_each([&](auto& /*sum*/, int m, int64_t n) HWY_ATTR {
      if (n % line == 0) prefetch(first_used, strip.c_ahead + column + strip.c[m] + n);
    });

    int64_t ahead = column / panel_width<T> * ahead_per_panel;
    const T* b = p.b.data + column / panel_width<T> * panel_stride;
    const int64_t* table = p.a.columns.table;
    int64_t k = 0;
    const auto step = [&]() HWY_ATTR {
      tile.add_step(strip.a, Table ? *table++ : k, b, panel_stride);
      k += a_stride;
      b += b_stride;
    };
    int64_t left = p.depth;
    if constexpr (!is_rare<Table, T>) {
      for (; left >= unrolled_steps; left -= unrolled_steps, ahead += ahead_per_step) {
        for (int64_t at = 0; at < ahead_per_step; at += line) {
#pragma GCC unroll 4
          for (int panel = 0; panel < panels; ++panel)
            prefetch_far(strip.b_ahead, ahead + at + panel * ahead_per_panel);
        }
#pragma GCC unroll 4
        for (int i = 0; i < unrolled_steps; ++i) step();
      }
    }
#pragma GCC unroll 1
    for (; left > 0; --left) step();
    tile.store(p, strip, column);
  }
}

template <int Rows, bool Table, class T>
void multiply_strip(const TileProduct<T>& p, const Strip<T>& strip) {
  constexpr int64_t width = panel_width<T>;
  // With fewer than eight sums a tile waits for its own results, so a low one takes more panels.
  constexpr int usual = Rows > tile_rows || is_rare<Table, T> ? 1 : tile_panels;
  constexpr int most = Table ? usual : std::max(usual, 8 / (Rows * panel_vectors));
  int64_t column = 0;
  const auto take = [&]<int Panels>() HWY_ATTR {
    const int64_t end = p.columns - (p.columns - column) % (Panels * width);
    if (end > column) multiply_tiles<Rows, Panels * panel_vectors, Table>(p, strip, column, end);
    column = end;
  };
  if constexpr (most > 2) take.template operator()<most>();
  if constexpr (most > 1) take.template operator()<2>();
  const int64_t rest = p.columns % width;
  const int64_t end = !is_rare<Table, T> && rest <= width / 2 ? p.columns - rest : p.columns;
  if (end > column) multiply_tiles<Rows, panel_vectors, Table>(p, strip, column, end);
  if constexpr (!is_rare<Table, T>) {
    if (end < p.columns) multiply_tiles<Rows, panel_vectors / 2, Table>(p, strip, end, p.columns);
  }
}

template <bool Table, class T, int... Rows>
constexpr auto strip_routines(std::integer_sequence<int, Rows...> /*heights*/) {
  return std::array{multiply_strip<Rows + 1, Table, T>...};
}

template <class T>
void finish_rows(const TileProduct<T>& p, int64_t row, int64_t end) {
  while (row < end) {
    const int64_t first = p.c_rows[row++];
    int64_t count = p.columns;
    for (; row < end && p.c_rows[row] == first + count; ++row) count += p.columns;
    (*p.epilogue)(p.c + first, count);
  }
}

template <class T>
void multiply(const TileProduct<T>& p) {
  constexpr int64_t epilogue_run = 2048;
  constexpr int tabled_rows = is_rare<true, T> ? std::min(tile_rows, 4) : narrow_tile_rows;
  static constexpr auto strided =
      strip_routines<false, T>(std::make_integer_sequence<int, narrow_tile_rows>());
  static constexpr auto tabled =
      strip_routines<true, T>(std::make_integer_sequence<int, tabled_rows>());
  const bool has_table = p.a.columns.table != nullptr;
  const auto* const routines = has_table ? tabled.data() : strided.data();
  const int highest = p.columns < 2 * panel_width<T> ? narrow_tile_rows : tile_rows;
  const int64_t height = has_table ? std::min(tabled_rows, highest) : highest;
  int64_t strips = divide_up(p.rows, height);
  if (strips == 0) return;

  Strip<T> strip;
  strip.b_ahead = p.next_b;
  strip.ahead_per_panel = 0;
  strip.ahead_per_step = 0;
  int64_t share = 0;
  if (p.next_b != nullptr) {
    share = p.depth * panel_width<T> / strips;
    strip.ahead_per_panel = std::max(p.b.panel_stride, p.depth * panel_width<T>);
    strip.ahead_per_step = divide_up(unrolled_steps * panel_width<T>, strips);
  }
  // Memory takes about as long to answer as that many multiply-adds do.
  constexpr int64_t latency = 16384;
  const int64_t rows_ahead = height * (1 + latency / (height * p.columns * p.depth + 1));
  int64_t finished = 0;
  for (int64_t row = 0; strips > 0; --strips, strip.b_ahead += share) {
    // The last strips share their rows evenly, since a very low one is no faster than a low one.
    strip.rows = strips > 3 ? height : divide_up(p.rows - row, strips);
    const int64_t later = std::min(row + rows_ahead, p.rows - strip.rows);
    strip.c_ahead = p.c_rows[later] - p.c_rows[row];
    for (int64_t m = 0; m < strip.rows; ++m, ++row) {
      strip.a[m] = p.a.data + p.a.rows[row];
      strip.c[m] = p.c_rows[row];
    }
    routines[strip.rows - 1](p, strip);
    if (p.epilogue != nullptr && (strips == 1 || (row - finished) * p.columns >= epilogue_run)) {
      finish_rows(p, std::exchange(finished, row), row);
    }
  }
}

template <class T>
constexpr TileRoutines<T> routines{tile_rows,      tile_panels* panel_width<T>,
                                   panel_width<T>, multiply<T>,
                                   pack_panels<T>, pack_strips<T>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(tile_routines, TileRoutines, routines)
