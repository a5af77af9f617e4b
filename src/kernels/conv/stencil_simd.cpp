#include <algorithm>

#include "kernels/conv/stencil_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/stencil_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/gemm/tile_shape.hpp"
#include "kernels/simd/export.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;

template <int Count>
using Vectors = std::integral_constant<int, Count>;

/// Calls `body(d, vectors, channel)` for groups of `Count` vectors, and then for the rest.
template <int Count, class T, class Body>
HWY_INLINE void for_each_group(int64_t channels, const Body& body) {
  constexpr int64_t width = Count * lanes_of<AllLanes<T>>;
  int64_t first = 0;
  for (; first + width <= channels; first += width) body(AllLanes<T>(), Vectors<Count>(), first);
  for_each_vector<T>(channels - first,
                     [&](auto d, int64_t i) HWY_ATTR { body(d, Vectors<1>(), first + i); });
}

/// Asks for the memory of the next row while this one is computed, a little with each tile.
template <class T>
struct Lookahead {
  HWY_INLINE void advance(int64_t elements) {
    constexpr int64_t line = cache_line / sizeof(T);
    for (done += elements; asked < done; asked += line) {
      prefetch(target, asked);
      for (int64_t i = 0; i < ratio; ++i) prefetch(source, origin + asked * ratio + i * line);
    }
  }

  const T* source;
  int64_t origin;
  const T* target;
  /// Elements of the source for each one of the target.
  int64_t ratio;
  int64_t done = 0;
  int64_t asked = 0;
};

/// Computes `Positions` positions of a run, which share each load of a weight. `Taps` taps at a
/// time read neighbouring positions, and so share each load from the image.
template <int Positions, int Count, int Taps, class T>
HWY_NOINLINE HWY_FLATTEN void weigh_positions(const Stencil& stencil, const StencilRun& run,
                                              const T* image, int64_t origin,
                                              const StencilWeights<T>& weights, T* target,
                                              Lookahead<T>& lookahead) {
  const int64_t source_step = stencil.source_step;
  const int64_t target_step = stencil.target_step;
  for_each_group<Count, T>(stencil.channels, [&](auto d, auto vectors, int64_t channel) HWY_ATTR {
    constexpr int count = decltype(vectors)::value;
    constexpr int64_t lanes = lanes_of<decltype(d)>;
    hn::Vec<decltype(d)> sums[Positions][count];
    const auto for_each_sum = [&](const auto& body) HWY_ATTR {
#pragma GCC unroll 4
      for (int v = 0; v < count; ++v) {
#pragma GCC unroll 8
        for (int p = 0; p < Positions; ++p) body(sums[p][v], p, v * lanes);
      }
    };
    for_each_sum([&](auto& sum, int /*p*/, int64_t n) HWY_ATTR {
      sum = weights.bias != nullptr ? hn::LoadU(d, weights.bias + channel + n) : hn::Zero(d);
    });
    if (lookahead.ratio > 0) lookahead.advance(lanes * Positions * count);
    const StencilTap* const end = run.taps.data() + run.taps.size();
    for (const StencilTap* taps = run.taps.data(); taps != end; taps += Taps) {
      const T* const source = image + (origin + channel + taps->source);
#pragma GCC unroll 4
      for (int v = 0; v < count; ++v) {
        hn::Vec<decltype(d)> weight[Taps];
#pragma GCC unroll 4
        for (int t = 0; t < Taps; ++t) {
          weight[t] = hn::LoadU(d, weights.taps + channel + taps[t].weight + v * lanes);
        }
#pragma GCC unroll 8
        for (int i = 0; i < Positions + Taps - 1; ++i) {
          const auto value = hn::LoadU(d, source + i * source_step + v * lanes);
#pragma GCC unroll 4
          for (int t = 0; t < Taps; ++t) {
            const int p = i - t;
            if (p >= 0 && p < Positions) sums[p][v] = hn::MulAdd(weight[t], value, sums[p][v]);
          }
        }
      }
    }
    if (weights.clamp) {
      const auto low = hn::Set(d, weights.clamp->low);
      const auto high = hn::Set(d, weights.clamp->high);
      for_each_sum([&](auto& sum, int /*p*/, int64_t /*n*/)
                       HWY_ATTR { sum = clamped(sum, low, high); });
    }
    for_each_sum([&](auto& sum, int p, int64_t n)
                     HWY_ATTR { hn::StoreU(sum, d, target + p * target_step + channel + n); });
  });
}

template <class T>
void weigh(const Stencil& stencil, const Stencil::Row& row, const T* source,
           const StencilWeights<T>& weights, T* target) {
  constexpr int together = 5;
  Lookahead<T> lookahead{source, row.source + stencil.reach, target + stencil.row_size,
                         stencil.lookahead_ratio};
  for (const StencilRun& run : stencil.patterns[row.pattern]) {
    const auto compute = [&](auto positions, int64_t j) {
      positions(stencil, run, source, row.source + j * stencil.source_step, weights,
                target + run.target + j * stencil.target_step, lookahead);
    };
    const auto several = run.slides ? weigh_positions<together, 2, sliding_taps, T>
                                    : weigh_positions<together, 2, 1, T>;
    int64_t j = 0;
    // The last group may overlap the one before, if that is quicker than single positions.
    for (; run.count >= together && j + together / 2 < run.count; j += together) {
      compute(several, std::min(j, run.count - together));
    }
    for (; j < run.count; ++j) compute(weigh_positions<1, 4, 1, T>, j);
  }
}

template <class T>
HWY_FLATTEN void correlate(const Stencil& stencil, const Stencil::Row& row, const T* source,
                           const T* target, T* sums) {
  for (const StencilRun& run : stencil.patterns[row.pattern]) {
    for_each_group<4, T>(stencil.channels, [&](auto d, auto vectors, int64_t channel) HWY_ATTR {
      constexpr int count = decltype(vectors)::value;
      constexpr int64_t lanes = lanes_of<decltype(d)>;
      for (const StencilTap& tap : run.taps) {
        hn::Vec<decltype(d)> dots[count];
#pragma GCC unroll 4
        for (int v = 0; v < count; ++v) dots[v] = hn::Zero(d);
        for (int64_t j = 0; j < run.count; ++j) {
          const T* const x = source + (row.source + tap.source + j * stencil.source_step + channel);
          const T* const y = target + (run.target + j * stencil.target_step + channel);
#pragma GCC unroll 4
          for (int v = 0; v < count; ++v) {
            dots[v] = hn::MulAdd(hn::LoadU(d, x + v * lanes), hn::LoadU(d, y + v * lanes), dots[v]);
          }
        }
        T* const sum = sums + tap.weight + channel;
#pragma GCC unroll 4
        for (int v = 0; v < count; ++v) {
          hn::StoreU(hn::Add(hn::LoadU(d, sum + v * lanes), dots[v]), d, sum + v * lanes);
        }
      }
    });
  }
}

template <class T>
constexpr StencilLoops<T> loops{weigh<T>, correlate<T>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(stencil_loops, StencilLoops, loops)
