#include <algorithm>

#include "kernels/conv/group_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/groups_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/gemm/tile_shape.hpp"
#include "kernels/simd/export.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;
using Floats = hn::CappedTag<float, GroupLanes::most_lanes>;
using Chunk = GroupLanes::Chunk;

// What moves that input channel of each group to all lanes of the group.
HWY_INLINE auto spreading(const Chunk& chunk, int64_t input) {
  const hn::RebindToSigned<Floats> numbers;
  return hn::IndicesFromVec(Floats(), hn::LoadU(numbers, chunk.origins.data()) +
                                          hn::Set(numbers, static_cast<std::int32_t>(input)));
}

HWY_INLINE void store_own(hn::Vec<Floats> values, const Chunk& chunk, float* to) {
  const Floats d;
  const auto is_own = hn::Gt(hn::LoadU(d, chunk.is_own.data()), hn::Zero(d));
  hn::StoreU(hn::AllTrue(d, is_own) ? values : hn::IfThenElse(is_own, values, hn::LoadU(d, to)), d,
             to);
}

// `Taps` taps at a time read neighbouring positions, and so share each spread value. A single
// position takes several chunks, so that its sums do not wait for each other.
template <int Positions, int Chunks, int Taps>
HWY_NOINLINE HWY_FLATTEN void weigh_chunks(const GroupLanes& groups, const Stencil& stencil,
                                           const StencilRun& run, const float* image,
                                           int64_t origin, const StencilWeights<float>& weights,
                                           float* target) {
  const Floats d;
  const int64_t inputs = groups.inputs, channels = stencil.channels, step = stencil.source_step;
  for (std::size_t first = 0; first < groups.chunks.size(); first += Chunks) {
    const Chunk* chunks[Chunks];
    hn::Vec<Floats> sums[Chunks][Positions];
    const auto for_each_sum = [&](const auto& body) HWY_ATTR {
#pragma GCC unroll 4
      for (int c = 0; c < Chunks; ++c) {
#pragma GCC unroll 8
        for (int p = 0; p < Positions; ++p) body(sums[c][p], *chunks[c], p);
      }
    };
#pragma GCC unroll 4
    for (int c = 0; c < Chunks; ++c)
      chunks[c] = &groups.chunks[std::min(first + c, groups.chunks.size() - 1)];
    for_each_sum([&](auto& sum, const Chunk& chunk, int /*p*/) HWY_ATTR {
      sum = weights.bias != nullptr ? hn::LoadU(d, weights.bias + chunk.target) : hn::Zero(d);
    });
    const StencilTap* const end = run.taps.data() + run.taps.size();
    for (const StencilTap* taps = run.taps.data(); taps != end; taps += Taps) {
      for (int64_t input = 0; input < inputs; ++input) {
#pragma GCC unroll 4
        for (int c = 0; c < Chunks; ++c) {
          const float* const source = image + (origin + taps->source + chunks[c]->source);
          const float* const own = weights.taps + input * channels + chunks[c]->target;
          const auto spread = spreading(*chunks[c], input);
          hn::Vec<Floats> weight[Taps];
#pragma GCC unroll 4
          for (int t = 0; t < Taps; ++t) weight[t] = hn::LoadU(d, own + taps[t].weight * inputs);
#pragma GCC unroll 16
          for (int i = 0; i < Positions + Taps - 1; ++i) {
            const auto value = hn::TableLookupLanes(hn::LoadU(d, source + i * step), spread);
#pragma GCC unroll 4
            for (int t = 0; t < Taps; ++t) {
              const int p = i - t;
              if (p >= 0 && p < Positions) sums[c][p] = hn::MulAdd(weight[t], value, sums[c][p]);
            }
          }
        }
      }
    }
    for_each_sum([&](auto& sum, const Chunk& chunk, int p) HWY_ATTR {
      if (weights.clamp)
        sum = clamped(sum, hn::Set(d, weights.clamp->low), hn::Set(d, weights.clamp->high));
      store_own(sum, chunk, target + p * stencil.target_step + chunk.target);
    });
  }
}

void weigh(const GroupLanes& groups, const Stencil& stencil, const Stencil::Row& row,
           const float* source, const StencilWeights<float>& weights, float* target) {
  constexpr int together = 6;
  for (const StencilRun& run : stencil.patterns[row.pattern]) {
    const auto compute = [&](auto positions, int64_t j) {
      positions(groups, stencil, run, source, row.source + j * stencil.source_step, weights,
                target + run.target + j * stencil.target_step);
    };
    const auto several =
        run.slides ? weigh_chunks<together, 1, sliding_taps> : weigh_chunks<together, 1, 1>;
    int64_t j = 0;
    for (; run.count >= together && j + 1 < run.count; j += together)
      compute(several, std::min(j, run.count - together));
    for (; j < run.count; ++j) compute(weigh_chunks<1, 4, 1>, j);
  }
}

HWY_FLATTEN void correlate(const GroupLanes& groups, const Stencil& stencil,
                           const Stencil::Row& row, const float* source, const float* target,
                           float* sums) {
  constexpr int together = 4;
  const Floats d;
  const auto add_dots = [&](const StencilRun& run, const StencilTap& tap, const Chunk& chunk,
                            int64_t first) HWY_ATTR {
    hn::Vec<Floats> dots[together];
    decltype(spreading(chunk, 0)) spreads[together];
#pragma GCC unroll 4
    for (int i = 0; i < together; ++i) {
      dots[i] = hn::Zero(d);
      spreads[i] = spreading(chunk, std::min(first + i, groups.inputs - 1));
    }
    for (int64_t j = 0; j < run.count; ++j) {
      const auto x =
          hn::LoadU(d, source + (row.source + tap.source + j * stencil.source_step + chunk.source));
      const auto y = hn::LoadU(d, target + (run.target + j * stencil.target_step + chunk.target));
#pragma GCC unroll 4
      for (int i = 0; i < together; ++i)
        dots[i] = hn::MulAdd(hn::TableLookupLanes(x, spreads[i]), y, dots[i]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < together; ++i) {
      if (first + i == groups.inputs) break;
      float* const sum =
          sums + tap.weight * groups.inputs + (first + i) * stencil.channels + chunk.target;
      store_own(hn::LoadU(d, sum) + dots[i], chunk, sum);
    }
  };
  for (const Chunk& chunk : groups.chunks) {
    for (const StencilRun& run : stencil.patterns[row.pattern]) {
      for (const StencilTap& tap : run.taps) {
        for (int64_t first = 0; first < groups.inputs; first += together)
          add_dots(run, tap, chunk, first);
      }
    }
  }
}

constexpr GroupLoops loops{lanes_of<Floats>, weigh, correlate};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(const GroupLoops& narrow_group_loops(), loops)
