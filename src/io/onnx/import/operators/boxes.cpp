// The operators of object detectors, over boxes.
#include <algorithm>

#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/image/shared/interpolation.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx {
namespace {

// One column of the boxes, as [boxes, 1, 1].
Var box_column(Var boxes, std::int64_t column) {
  return unsqueeze(narrow(widened(boxes), 1, column, 1), -1);
}

// 0, 1, ..., with the last repeated for as long as the largest count lasts. Repeats leave a maximum
// and its gradient as they are.
Var steps_up_to(Var counts) {
  const Dim room = to_extent(maximum(max(cast(counts, int64)), 1));
  return minimum(range(counts.graph(), room, {.dtype = counts.dtype()}), maximum(counts - 1, 0));
}

// The largest weighted pixel of each bin, from taps [boxes, bins, taps] down and across.
Var largest_pixels(Var x, Var images, const ops::AxisTaps& down, const ops::AxisTaps& across) {
  Graph& graph = x.graph();
  if (x.rank() != 4) fail("X is {}, but must be a batch of 2-D images, of rank 4.", x);
  const auto as_rows = [](Var taps) { return unsqueeze(taps, {2, 4}); };
  const auto as_columns = [](Var taps) { return unsqueeze(taps, {1, 3}); };
  const Var image = unsqueeze(gather(range(graph, x.dim(0)), images), {1, 2, 3, 4});
  const Var row = image * from_dim(graph, x.dim(2)) + as_rows(down.index);
  const Var place = row * from_dim(graph, x.dim(3)) + as_columns(across.index);
  const Var pixels = gather(flatten(move_axes(x, 1, -1), -1), place);
  const Var weight = unsqueeze(as_rows(down.weight) * as_columns(across.weight), -1);
  const Var largest = max(where(equal(weight, 0), 0, pixels * weight), {.axes = {3, 4}});
  return cast(move_axes(largest, -1, 1), x.dtype());
}

// The two pixels around each sample of each bin of a RoiAlign, along one axis.
ops::AxisTaps aligned_taps(Var x, Var boxes, std::int64_t axis, const RoiAlignOptions& options) {
  Graph& graph = x.graph();
  const Var low = box_column(boxes, 1 - axis) * options.spatial_scale;
  const Var length = box_column(boxes, 3 - axis) * options.spatial_scale - low;
  const DType dtype = low.dtype();
  const Dim& bins = options.size[axis];
  const Var bin = (options.aligned ? length : maximum(length, 1)) / from_dim(graph, bins, dtype);
  const Var count =
      options.sampling_ratio > 0 ? from_dim(graph, options.sampling_ratio, dtype) : ceil(bin);
  const Var within = (steps_up_to(count) + 0.5) / maximum(count, 1);
  const Var position = low - (options.aligned ? 0.5 : 0) +
                       bin * (unsqueeze(range(graph, bins, {.dtype = dtype}), 1) + within);
  const Var extent = from_dim(graph, x.dim(2 + axis), dtype);
  const ops::AxisTaps taps = ops::interpolation_taps(clip(position, 0, extent - 1), x.dim(2 + axis),
                                                     Interpolation::linear, GridPadding::border);
  const Var counts = (count > 0) & (position >= -1) & (position <= extent);
  const Shape shape = {boxes.dim(0), bins, 2 * position.dim(2)};
  return {reshape(taps.index, shape), reshape(where(unsqueeze(counts, -1), taps.weight, 0), shape)};
}

// ONNX's mode "max" does not interpolate: it takes the largest of the four terms of all samples.
Results convert_roi_align(Call& call) {
  const Var x = call.input(0);
  const Var boxes = call.input(1);
  const RoiAlignOptions options{
      {call.integer("output_height", 1), call.integer("output_width", 1)},
      call.number("spatial_scale", 1),
      std::max<std::int64_t>(call.integer("sampling_ratio", 0), 0),  // PyTorch writes -1 for 0.
      call.opset() >= 16 &&
          call.choice<bool>("coordinate_transformation_mode",
                            {{"half_pixel", true}, {"output_half_pixel", false}})};
  // It checks the operands for both modes.
  const Var means = roi_align(x, boxes, call.input(2), options);
  if (call.choice<bool>("mode", {{"avg", true}, {"max", false}})) return {means};
  return {largest_pixels(x, call.input(2), aligned_taps(x, boxes, 0, options),
                         aligned_taps(x, boxes, 1, options))};
}

// The bins of Fast R-CNN: whole pixels of a rounded box, corners included. An empty bin gives 0.
Results convert_max_roi_pool(Call& call) {
  Graph& graph = call.graph();
  const Var x = call.input(0);
  const Var boxes = stop_gradient(call.input(1));
  const Ints bins = call.integers("pooled_shape");
  if (bins.size() != 2) fail("pooled_shape is {}, but must have 2 entries.", bins);
  ops::require_shape(boxes, "rois", {boxes.dim(0), 5});
  const auto corner = [&](std::int64_t column) {
    const Var place = box_column(boxes, column) * call.number("spatial_scale", 1);
    return copysign(floor(abs(place) + 0.5), place);
  };
  const auto taps = [&](std::int64_t axis) -> ops::AxisTaps {
    const Var low = corner(2 - axis);
    const Var bin = maximum(corner(4 - axis) - low + 1, 1) / bins[axis];
    const Var number = unsqueeze(range(graph, bins[axis], {.dtype = low.dtype()}), 1);
    const Var extent = from_dim(graph, x.dim(2 + axis), low.dtype());
    const Var begin = clip(low + floor(number * bin), 0, extent);
    const Var count = clip(low + ceil((number + 1) * bin), 0, extent) - begin;
    return {cast(minimum(begin + steps_up_to(count), extent - 1), int64),
            cast(count > 0, low.dtype())};
  };
  return {largest_pixels(x, cast(squeeze(narrow(boxes, 1, 0, 1), 1), int64), taps(0), taps(1))};
}

Results convert_non_max_suppression(Call& call) {
  ops::require_min_rank(call.input(1), "scores", 3);
  return {apply_op(
      "non_max_suppression",
      {call.input(0), call.input(1), call.optional_input(2), call.optional_setting(3),
       call.optional_setting(4)},
      {{"max_boxes", 0}, {"iou_threshold", 0.0}, {"centered", call.flag("center_point_box")}})};
}

}  // namespace

Converters box_converters() {
  return {
      {"MaxRoiPool", convert_max_roi_pool, 1},
      {"NonMaxSuppression", convert_non_max_suppression},
      {"RoiAlign", convert_roi_align},
  };
}

}  // namespace pullback::onnx
