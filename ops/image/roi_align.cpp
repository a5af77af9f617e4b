#include "ops/image/shared/boxes.hpp"
#include "ops/image/shared/interpolation.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var roi_align(Var x, Var boxes, Var image_indices, const RoiAlignOptions& options) {
  return apply_op("roi_align", {x, boxes, image_indices},
                  {{"size", options.size},
                   {"spatial_scale", options.spatial_scale},
                   {"sampling_ratio", options.sampling_ratio},
                   {"aligned", options.aligned},
                   {"layout", options.layout}});
}

namespace ops::roi_align_op {
namespace {

// The taps of all samples of each bin along one axis. They are worked out as [boxes, bins,
// samples].
AxisTaps bin_taps(const Node& op, std::int64_t axis) {
  Graph& graph = op.graph();
  const Dim extent = split_spatial(op).size[axis];
  const Dim bins = size_attr(op, 1)[axis];
  const double scale = op.number("spatial_scale");
  const Var low = box_coordinate(op, 1 - axis) * scale;
  const Var length = box_coordinate(op, 3 - axis) * scale - low;
  const DType dtype = low.dtype();
  const Var start = op.flag("aligned") ? low - 0.5 : low;
  const Var bin = (op.flag("aligned") ? length : maximum(length, 1)) / from_dim(graph, bins, dtype);

  // Every bin has room for as many samples as the largest box takes.
  const std::int64_t ratio = op.integer("sampling_ratio");
  if (ratio < 0) fail("sampling_ratio is {}, but must be at least 0.", ratio);
  const Var count = ratio > 0 ? from_dim(graph, ratio, dtype) : ceil(bin);
  const Dim room = ratio > 0 ? Dim(ratio) : as_extent(maximum(max(cast(count, int64)), 1));
  const Var sample = range(graph, room, {.dtype = dtype});
  const Var share = 1 / maximum(count, 1);
  const Var position =
      start + bin * (unsqueeze(range(graph, bins, {.dtype = dtype}), 1) + (sample + 0.5) * share);

  // Up to one pixel beyond the image a sample reads the border, and further out 0.
  const Var counts =
      (sample < count) & (position >= -1) & (position <= from_dim(graph, extent, dtype));
  const AxisTaps taps =
      interpolation_taps(position, extent, Interpolation::linear, GridPadding::border);
  const Shape shape = with_extent({low.dim(0), 1, 1, 2 * room}, axis + 1, bins);
  return {reshape(where(unsqueeze(counts, -1), taps.index, -1), shape),
          reshape(taps.weight * unsqueeze(share, -1), shape)};
}

Results expand(const Node& op) {
  const Var images = images_of_boxes(op);
  return {from_channels_last(op, interpolate(op, images, {bin_taps(op, 0), bin_taps(op, 1)}))};
}

Samples samples(Sampler& make) {
  return box_samples(make, -1, 5,
                     {{{"size", Ints{2, 1}}},
                      {{"size", 2},
                       {"sampling_ratio", 2},
                       {"aligned", true},
                       {"spatial_scale", 0.5},
                       {"layout", "NHWC"}}});
}

}  // namespace

OpDef define() {
  return {
      .name = "roi_align",
      .summary = "The means of bilinear samples in a grid of bins, for boxes (x1, y1, x2, y2).",
      .inputs = {{"x"}, {"boxes"}, {"image_indices", Role::index}},
      .domain = Domain::floating,
      .attrs = size_schema({{"spatial_scale", AttrType::number, 1},
                            {"sampling_ratio", AttrType::integer, 0},
                            {"aligned", AttrType::flag, false}}),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::roi_align_op
}  // namespace pullback
