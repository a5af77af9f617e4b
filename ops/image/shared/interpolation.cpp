#include "ops/image/shared/interpolation.hpp"

#include "ops/image/shared/resize_filters.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::ops {
namespace {

Var bounded_index(Var index, const Dim& extent, GridPadding outside, bool align_corners) {
  const Var last = from_dim(index.graph(), extent - 1);
  if (outside == GridPadding::zeros) return where(index > last, -1, maximum(index, -1));
  if (outside == GridPadding::border) return clip(index, 0, last);
  // A period goes there and back, and repeats the outer pixels unless they are the mirrors.
  const Var period = align_corners ? 2 * last : 2 * last + 2;
  const Var phase = mod(index, period);
  return minimum(phase, align_corners ? period - phase : period - 1 - phase);
}

}  // namespace

AttrSpec interpolation_attr() {
  return {"mode", AttrType::text, "linear", {"nearest", "linear", "cubic"}};
}

Var pixel_centers(Graph& graph, const Dim& count, bool align_corners, DType dtype) {
  const Var doubled = range(graph, count, {.start = 1 - count, .step = 2, .dtype = dtype});
  return reshape(doubled, {count}) /
         from_dim(graph, max(align_corners ? count - 1 : count, 1), dtype);
}

AxisTaps interpolation_taps(Var position, const Dim& extent, Interpolation mode,
                            GridPadding outside, bool align_corners) {
  Var first = floor(position);
  const Var t = position - first;
  std::vector<Var> weights;
  if (mode == Interpolation::nearest) {
    first = round(position);
    // A position of NaN has no pixel, and must not read as the first.
    weights = {where(is_nan(first), first, 1)};
  } else if (mode == Interpolation::linear) {
    weights = {1 - t, t};
  } else {
    constexpr double a = -0.75;
    first = first - 1;
    weights = {cubic_far(1 + t, a), cubic_near(t, a), cubic_near(1 - t, a), cubic_far(2 - t, a)};
  }
  // The offsets are added before the cast, which saturates where integers would wrap.
  const Var offsets = range(position.graph(), weights.size(), {.dtype = position.dtype()});
  const Var index = cast(unsqueeze(first, -1) + offsets, int64);
  return {bounded_index(index, extent, outside, align_corners), stack(weights, -1)};
}

Var interpolate(Var x, Var images, const std::vector<AxisTaps>& axes) {
  Var index = along_axis(images, 0, axes[0].index.rank());
  Var weight;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Var outer = unsqueeze(index, -1);
    const Var inner = unsqueeze(axes[i].index, -2);
    index = merge_last_axes(where(minimum(outer, inner) < 0, -1,
                                  outer * from_dim(x.graph(), x.shape()[i + 1]) + inner));
    weight = weight.exists()
                 ? merge_last_axes(unsqueeze(weight, -1) * unsqueeze(axes[i].weight, -2))
                 : axes[i].weight;
  }
  const Var pixels = flatten(x, -1);
  const Var blended = apply_op("blend_rows", {pixels, index, broadcast_to(weight, index.shape())});
  return cast(blended, x.dtype());
}

Var interpolate(const Node& op, Var images, const std::vector<AxisTaps>& axes) {
  return interpolate(as_channels_last(op, op.input()), images, axes);
}

}  // namespace pullback::ops
