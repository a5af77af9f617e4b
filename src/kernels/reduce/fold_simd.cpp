#include <algorithm>
#include <cstdint>
#include <limits>

#include "kernels/tiling/block_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce/fold_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"
#include "kernels/simd/math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

// A fold is a way to `combine` two values, with its `identity`, and a `step` that takes the
// elements at one place into its `results` running values. `ways` steps run side by side, to hide
// their latency.

struct Addition {
  static constexpr double identity = 0;
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return a + b;
  }
};

struct Multiplication {
  static constexpr double identity = 1;
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return a * b;
  }
};

struct Maximum {
  static constexpr double identity = -std::numeric_limits<double>::infinity();
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return first_maximum(a, b);
  }
};

struct Minimum {
  static constexpr double identity = std::numeric_limits<double>::infinity();
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return first_minimum(a, b);
  }
};

template <class Operation>
struct Elements : Operation {
  static constexpr int results = 1, ways = 4;
  template <class D, class T, class V>
  static HWY_INLINE void step(D d, const BlockOperands<T>& in, std::int64_t at, V /*center*/,
                              V* running) {
    running[0] = Operation::combine(running[0], hn::LoadU(d, in.x + at));
  }
};

struct Moments : Addition {
  static constexpr int results = 2, ways = 4;
  template <class D, class T, class V>
  static HWY_INLINE void step(D d, const BlockOperands<T>& in, std::int64_t at, V center,
                              V* running) {
    const V deviation = hn::LoadU(d, in.x + at) - center;
    running[0] = running[0] + deviation;
    running[1] = hn::MulAdd(deviation, deviation, running[1]);
  }
};

struct Gradients : Addition {
  static constexpr int results = 2, ways = 4;
  template <class D, class T, class V>
  static HWY_INLINE void step(D d, const BlockOperands<T>& in, std::int64_t at, V center,
                              V* running) {
    const V dy = hn::LoadU(d, in.dy + at);
    running[0] = running[0] + dy;
    running[1] = hn::MulAdd(dy, hn::LoadU(d, in.x + at) - center, running[1]);
  }
};

struct Exponentials : Addition {
  static constexpr int results = 1, ways = 1;
  template <class D, class T, class V>
  static HWY_INLINE void step(D d, const BlockOperands<T>& in, std::int64_t at, V center,
                              V* running) {
    const V term = math::exp(d, hn::LoadU(d, in.x + at) - center);
    if (in.y != nullptr) hn::StoreU(term, d, in.y + at);
    running[0] = running[0] + term;
  }
};

// A running value takes about this many terms in turn; longer sums are halved.
constexpr std::int64_t chain = 16;
// So many runs are read in turn, a piece at a time: memory delivers several streams faster than
// one.
constexpr std::int64_t streams = 4;
// The columns whose partial results each level of halving keeps on the stack.
constexpr std::int64_t strip = WidenedBlock::most_columns;

template <class Fold, class D, class V, int ways>
HWY_INLINE void clear(D d, V (&running)[ways][Fold::results]) {
#pragma GCC unroll 8
  for (int i = 0; i < ways * Fold::results; ++i) {
    running[i / Fold::results][i % Fold::results] =
        hn::Set(d, static_cast<hn::TFromD<D>>(Fold::identity));
  }
}

// into[i] = combine(into[i], from[i])
template <class Fold, class T>
HWY_NOINLINE void merge(T* into, const T* from, std::int64_t count) {
  for_each_vector<T>(count, [=](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(Fold::combine(hn::LoadU(d, into + i), hn::LoadU(d, from + i)), d, into + i);
  });
}

template <std::int64_t count, class T>
HWY_INLINE void prefetch_inputs(const BlockOperands<T>& in, std::int64_t at) {
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; i += cache_line / std::int64_t{sizeof(T)}) {
    prefetch(in.x, at + i);
    if (in.dy != nullptr) prefetch(in.dy, at + i);
  }
}

// Folds all rows of `ways` vectors of columns at a time, from `column` on while they fit. Returns
// the first column that is left.
template <class Fold, int ways, class D, class T>
HWY_INLINE std::int64_t chain_columns(D d, const Block& block, const BlockOperands<T> in,
                                      std::int64_t column, T* results, std::int64_t plane) {
  constexpr std::int64_t lanes = lanes_of<D>;
  const std::int64_t rows = block.rows;
  const std::int64_t row_stride = block.row_stride;
  for (; column + ways * lanes <= block.columns; column += ways * lanes) {
    hn::Vec<D> running[ways][Fold::results];
    hn::Vec<D> centers[ways];
    clear<Fold>(d, running);
#pragma GCC unroll 4
    for (int way = 0; way < ways; ++way) {
      const std::int64_t at = block.first_column + column + way * lanes;
      centers[way] = in.center != nullptr ? hn::LoadU(d, in.center + at) : hn::Zero(d);
    }
    // The processor does not foresee this walk, so it is told of the next chain's rows. If those
    // are adjacent, that is done in the order of memory, which its own prefetcher then follows.
    const bool adjacent = row_stride == block.columns;
    const std::int64_t next = block.offset + chain * row_stride + column * (adjacent ? rows : 1);
    const std::int64_t next_stride = adjacent ? ways * lanes : row_stride;
    for (std::int64_t row = 0, at = block.offset + column; row < rows; ++row, at += row_stride) {
#pragma GCC unroll 4
      for (int way = 0; way < ways; ++way) {
        Fold::step(d, in, at + way * lanes, centers[way], running[way]);
      }
      if constexpr (ways > 1) prefetch_inputs<ways * lanes>(in, next + row * next_stride);
    }
#pragma GCC unroll 8
    for (int i = 0; i < ways * Fold::results; ++i) {
      const int way = i / Fold::results;
      const int result = i % Fold::results;
      hn::StoreU(running[way][result], d, results + result * plane + column + way * lanes);
    }
  }
  return column;
}

// About half of `count`, in whole units.
constexpr std::int64_t half_in_units(std::int64_t count, std::int64_t unit) {
  return (count / 2 + unit - 1) / unit * unit;
}

// For at most `strip` adjacent columns.
template <class Fold, class T>
HWY_NOINLINE void fold_columns(Block block, const BlockOperands<T>& in, T* results,
                               std::int64_t plane) {
  if (block.rows > chain) {
    T others[Fold::results][strip];
    const Block rest = split_rows(block, half_in_units(block.rows, chain));
    fold_columns<Fold>(block, in, results, plane);
    fold_columns<Fold>(rest, in, others[0], strip);
    for (int i = 0; i < Fold::results; ++i) {
      merge<Fold>(results + i * plane, others[i], block.columns);
    }
    return;
  }
  std::int64_t column = 0;
  if constexpr (Fold::ways > 1) {
    column = chain_columns<Fold, Fold::ways>(AllLanes<T>(), block, in, column, results, plane);
  }
  column = chain_columns<Fold, 1>(AllLanes<T>(), block, in, column, results, plane);
  chain_columns<Fold, 1>(OneLane<T>(), block, in, column, results, plane);
}

template <class Fold, class T>
void fold_widened(const WidenedBlock& block, BlockOperands<T> in, T* results, std::int64_t plane) {
  fold_columns<Fold>(block.rest, in, results, plane);
  T centers[strip];
  T wide[Fold::results][strip];
  in.center = block.repeat(in.center, centers);
  fold_columns<Fold>(block.wide, in, wide[0], strip);
  for (int i = 0; i < Fold::results; ++i) {
    for (std::int64_t column = 0; column < block.wide.columns; column += block.rest.columns) {
      merge<Fold>(results + i * plane, wide[i] + column, block.rest.columns);
    }
  }
}

template <class Fold, class D>
HWY_INLINE hn::Vec<OneLane<hn::TFromD<D>>> combine_lanes(D /*d*/, hn::Vec<D> v) {
  if constexpr (lanes_of<D> == 1) {
    return v;
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Half<D> half;
    return combine_lanes<Fold>(half, Fold::combine(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
#endif
  }
}

// Folds the runs of one column, which are short enough to be chains.
template <class Fold, class T>
HWY_INLINE void chain_runs(const Block& block, const BlockOperands<T> in, T center, T* results,
                           std::int64_t plane) {
  const AllLanes<T> d;
  const OneLane<T> one;
  constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  hn::Vec<AllLanes<T>> running[Fold::ways][Fold::results];
  hn::Vec<OneLane<T>> tails[1][Fold::results];
  clear<Fold>(d, running);
  clear<Fold>(one, tails);
  for (std::int64_t row = 0; row < block.rows; ++row) {
    std::int64_t at = block.offset + row * block.row_stride;
    const std::int64_t end = at + block.run;
    for (; Fold::ways > 1 && at + Fold::ways * lanes <= end; at += Fold::ways * lanes) {
#pragma GCC unroll 4
      for (int way = 0; way < Fold::ways; ++way) {
        Fold::step(d, in, at + way * lanes, hn::Set(d, center), running[way]);
      }
      prefetch_inputs<Fold::ways * lanes>(in, at + chain / streams * Fold::ways * lanes);
    }
    for (; at + lanes <= end; at += lanes) Fold::step(d, in, at, hn::Set(d, center), running[0]);
    hn::Vec<OneLane<T>> tail[1][Fold::results];
    clear<Fold>(one, tail);
    for (; at < end; ++at) Fold::step(one, in, at, hn::Set(one, center), tail[0]);
#pragma GCC unroll 2
    for (int i = 0; i < Fold::results; ++i) tails[0][i] = Fold::combine(tails[0][i], tail[0][i]);
  }
#pragma GCC unroll 2
  for (int i = 0; i < Fold::results; ++i) {
    auto total = running[0][i];
#pragma GCC unroll 4
    for (int way = 1; way < Fold::ways; ++way) total = Fold::combine(total, running[way][i]);
    hn::StoreU(Fold::combine(combine_lanes<Fold>(d, total), tails[0][i]), one, results + i * plane);
  }
}

// For one column.
template <class Fold, class T>
HWY_NOINLINE void fold_runs(const Block& block, const BlockOperands<T>& in, T center, T* results,
                            std::int64_t plane) {
  constexpr std::int64_t longest = chain * Fold::ways * lanes_of<AllLanes<T>>;
  if (block.rows <= chain && block.rows * block.run <= longest) {
    chain_runs<Fold>(block, in, center, results, plane);
    return;
  }
  Block first = block;
  Block rest = block;
  if (block.rows > streams) {
    rest = split_rows(first, block.rows / 2);
  } else {
    first.run = half_in_units(block.run, block.rows == 1 ? longest : longest / streams);
    rest.offset += first.run;
    rest.run -= first.run;
  }
  T others[Fold::results];
  fold_runs<Fold>(first, in, center, results, plane);
  fold_runs<Fold>(rest, in, center, others, 1);
  for (int i = 0; i < Fold::results; ++i) merge<Fold>(results + i * plane, others + i, 1);
}

// For one row of runs that are too short for vectors, such as the coordinates of points.
template <class Fold, class T>
HWY_NOINLINE void fold_short_runs(const Block& block, const BlockOperands<T> in, T* results,
                                  std::int64_t plane) {
  const OneLane<T> one;
  for (std::int64_t column = 0, columns = block.columns; column < columns; ++column) {
    hn::Vec<OneLane<T>> running[1][Fold::results];
    clear<Fold>(one, running);
    const auto center =
        hn::Set(one, in.center != nullptr ? in.center[block.first_column + column] : T{0});
    const std::int64_t first = block.offset + column * block.column_stride;
    for (std::int64_t at = first; at < first + block.run; ++at)
      Fold::step(one, in, at, center, running[0]);
#pragma GCC unroll 2
    for (int i = 0; i < Fold::results; ++i)
      hn::StoreU(running[0][i], one, results + i * plane + column);
  }
}

template <class Fold, class T>
void fold_block(const Block& block, const BlockOperands<T>& in, T* results, std::int64_t plane) {
  if (WidenedBlock::suits(block, lanes_of<AllLanes<T>>)) {
    fold_widened<Fold>({block, lanes_of<AllLanes<T>>}, in, results, plane);
    return;
  }
  Block piece = block;
  if (block.column_stride == 1) {
    for (std::int64_t column = 0; column < block.columns; column += strip) {
      piece.offset = block.offset + column;
      piece.first_column = block.first_column + column;
      piece.columns = std::min(strip, block.columns - column);
      fold_columns<Fold>(piece, in, results + column, plane);
    }
    return;
  }
  if constexpr (Fold::ways > 1) {
    if (block.rows == 1 && block.run < chain)
      return fold_short_runs<Fold>(block, in, results, plane);
  }
  for (std::int64_t column = 0; column < block.columns; ++column) {
    piece.offset = block.offset + column * block.column_stride;
    const T center = in.center != nullptr ? in.center[block.first_column + column] : 0;
    fold_runs<Fold>(piece, in, center, results + column, plane);
  }
}

template <class T>
constexpr BlockFolds<T> folds{
    .sum = fold_block<Elements<Addition>, T>,
    .prod = fold_block<Elements<Multiplication>, T>,
    .max = fold_block<Elements<Maximum>, T>,
    .min = fold_block<Elements<Minimum>, T>,
    .moments = fold_block<Moments, T>,
    .gradients = fold_block<Gradients, T>,
    .exponentials = fold_block<Exponentials, T>,
};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(block_folds, BlockFolds, folds)
