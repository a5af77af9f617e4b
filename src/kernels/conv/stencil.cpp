#include "kernels/conv/stencil.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "kernels/tiling/offsets.hpp"

namespace pullback::kernels {
namespace {

/// Positions of one phase for which the same taps lie inside the source.
struct AxisSpan {
  std::int64_t target;
  /// The first position's index within its phase.
  std::int64_t index;
  std::int64_t count;
  /// Indices of the phase's taps. Those inside are consecutive, because the shifts ascend.
  std::size_t begin, end;
  const StridePhase* phase;
};

std::vector<AxisSpan> axis_spans(const GatherAxis& axis) {
  std::vector<AxisSpan> spans;
  const std::int64_t step = std::ssize(axis.phases);
  for (std::int64_t first = 0; first < step; ++first) {
    const StridePhase& phase = axis.phases[first];
    std::size_t begin = phase.taps.size();
    std::size_t end = begin;
    for (std::int64_t j = 0; j < phase.positions; ++j) {
      const std::int64_t origin = j * axis.source_step;
      while (begin > 0 && origin + phase.shifts[begin - 1] >= 0) --begin;
      while (end > 0 && origin + phase.shifts[end - 1] >= axis.source_extent) --end;
      if (j > 0 && spans.back().begin == begin && spans.back().end == end) {
        ++spans.back().count;
      } else {
        spans.push_back({first + j * step, j, 1, begin, end, &phase});
      }
    }
  }
  return spans;
}

/// The taps of the outer axes, each with those of one more axis. Offsets count positions.
std::vector<StencilTap> nested_taps(const std::vector<StencilTap>& outer, const GatherAxis& axis,
                                    const AxisSpan& span, std::int64_t origin) {
  std::vector<StencilTap> taps;
  for (const StencilTap& tap : outer) {
    for (std::size_t i = span.begin; i < span.end; ++i) {
      taps.push_back({tap.source * axis.source_extent + origin + span.phase->shifts[i],
                      tap.weight * axis.kernel + span.phase->taps[i]});
    }
  }
  return taps;
}

/// The rows of the axes so far, and the taps of each pattern.
struct OuterAxes {
  std::vector<Stencil::Row> rows = {{0, 0}};
  std::vector<std::vector<StencilTap>> taps = {{{0, 0}}};
};

// The axis's spans, if there is room for each of them with all taps of the outer axes.
std::vector<AxisSpan> spans_within(const OuterAxes& outer, const GatherAxis& axis) {
  check_table(axis.target_extent, 1);  // Finding them takes a step for each position.
  std::vector<AxisSpan> spans = axis_spans(axis);
  std::size_t outer_taps = 0;
  for (const std::vector<StencilTap>& taps : outer.taps) outer_taps += taps.size() + 1;
  std::int64_t own_taps = 0;
  for (const AxisSpan& span : spans)
    own_taps += static_cast<std::int64_t>(span.end - span.begin) + 1;
  check_table(own_taps, outer_taps * sizeof(StencilTap));
  return spans;
}

OuterAxes nested_axes(const OuterAxes& outer, const GatherAxis& axis) {
  check_table(axis.target_extent, outer.rows.size() * sizeof(Stencil::Row));
  const std::vector<AxisSpan> spans = spans_within(outer, axis);
  OuterAxes result{std::vector<Stencil::Row>(outer.rows.size() * axis.target_extent), {}};
  for (const std::vector<StencilTap>& taps : outer.taps) {
    for (const AxisSpan& span : spans) result.taps.push_back(nested_taps(taps, axis, span, 0));
  }
  for (std::int64_t row = 0; row < std::ssize(outer.rows); ++row) {
    for (std::size_t i = 0; i < spans.size(); ++i) {
      for (std::int64_t j = 0; j < spans[i].count; ++j) {
        result.rows[row * axis.target_extent + spans[i].target + j * std::ssize(axis.phases)] = {
            outer.rows[row].source * axis.source_extent + (spans[i].index + j) * axis.source_step,
            outer.rows[row].pattern * spans.size() + i};
      }
    }
  }
  return result;
}

bool are_sliding(const std::vector<StencilTap>& taps, std::int64_t step) {
  for (std::size_t i = 0; i < taps.size(); ++i) {
    if (i % sliding_taps > 0 && taps[i].source != taps[i - 1].source + step) return false;
  }
  return taps.size() % sliding_taps == 0;
}

}  // namespace

Stencil make_stencil(std::vector<GatherAxis> axes, std::int64_t channels,
                     std::int64_t source_channels) {
  // Threads share rows, so a single axis makes rows of one position.
  if (axes.size() < 2) axes.push_back({1, 1, 1, 1, {{1, {0}, {0}}}});
  const GatherAxis& last = axes.back();
  OuterAxes outer;
  std::int64_t source_positions = last.source_extent;
  for (std::size_t i = 0; i + 1 < axes.size(); ++i) {
    outer = nested_axes(outer, axes[i]);
    source_positions *= axes[i].source_extent;
  }
  Stencil stencil{.rows = std::move(outer.rows),
                  .row_size = last.target_extent * channels,
                  .source_image_size = source_positions * source_channels,
                  .source_step = last.source_step * source_channels,
                  .target_step = std::ssize(last.phases) * channels,
                  .channels = channels};
  for (Stencil::Row& row : stencil.rows) row.source *= last.source_extent * source_channels;
  const std::vector<AxisSpan> spans = spans_within(outer, last);
  for (const std::vector<StencilTap>& outer_taps : outer.taps) {
    std::vector<StencilRun>& runs = stencil.patterns.emplace_back();
    for (const AxisSpan& span : spans) {
      std::vector<StencilTap> taps =
          nested_taps(outer_taps, last, span, span.index * last.source_step);
      for (StencilTap& tap : taps) tap = {tap.source * source_channels, tap.weight * channels};
      if (!taps.empty()) {
        stencil.reach =
            std::max(stencil.reach, taps.back().source + span.count * stencil.source_step);
      }
      const bool slides = are_sliding(taps, stencil.source_step);
      runs.push_back({span.target * channels, span.count, std::move(taps), slides});
    }
  }
  return stencil;
}

}  // namespace pullback::kernels
