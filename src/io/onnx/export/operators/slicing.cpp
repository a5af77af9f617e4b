// Slices and padding, and their transposes.
#include <algorithm>
#include <limits>

#include "io/onnx/export/exporter.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/shape/shared/padding.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

// Whether the slice means in ONNX what it means in Python.
bool has_plain_bounds(const Call& op) {
  if (!ops::has_setting(op, "steps")) return true;
  const std::optional<Ints> steps = ops::setting_ints(op, "steps");
  const std::optional<Ints> starts = ops::setting_ints(op, "starts");
  const std::optional<Ints> ends = ops::setting_ints(op, "ends");
  for (std::size_t i = 0; steps && i < steps->size(); ++i) {
    if ((*steps)[i] > 0) continue;
    if (!starts || !ends || (*starts)[i] < -1 ||
        (*ends)[i] >= std::numeric_limits<std::int32_t>::max())
      return false;
  }
  return steps.has_value();
}

// Going backwards, ONNX moves a start before the front onto the first element, and ONNX Runtime
// takes the largest integer as an end before the front. Both slices are empty here.
Results export_slice(const Call& op) {
  const Var x = op.input();
  const std::int64_t count = ops::setting_length(op, "starts");
  if (count == 0) return {x};
  const Var starts = op.setting("starts");
  const Var axes = ops::has_setting(op, "axes") ? op.setting("axes") : op.list(all_axes(count));
  const Var steps = op.setting("steps");
  Var ends = op.setting("ends");
  if (!has_plain_bounds(op)) {
    const Var extents = gather(op.list(x.shape()), axes);
    ends = where(steps > 0, ends, where(starts < -extents, extents, minimum(ends, extents)));
  }
  return op.emit("Slice", {x, starts, ends, axes, steps});
}

// A slice without gaps is undone by padding. Any other tells its places when it is taken of them.
Results export_slice_backward(const Call& op) {
  const Var dy = op.input();
  const Shape& shape = op.dims("shape");
  const std::vector<ops::AxisSlice> parts = ops::axis_slices(op, shape);
  if (std::ranges::all_of(parts, [](const auto& part) { return part.count && part.step == 1; })) {
    Shape pads(2 * shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      pads[axis] = min(parts[axis].first, shape[axis]);
      pads[shape.size() + axis] = shape[axis] - pads[axis] - dy.shape()[axis];
    }
    return {pad(dy, pads)};
  }
  const Var all = range(op.graph(), element_count(shape));
  const Var places =
      reshape(ops::with_slice_settings("slice", reshape(all, shape), op), dy.shape());
  const Var zeros = full(op.graph(), dy.dtype(), all.shape(), 0);
  return {reshape(scatter(zeros, places, dy, {.reduction = ScatterReduction::add}), shape)};
}

// One entry before each axis of the input, and then one after each.
Var all_pads(const Call& op) {
  const std::int64_t rank = op.input().rank();
  const std::vector<std::optional<ops::AxisPads>> known = ops::axis_pads(op);
  if (std::ranges::all_of(known, [](const auto& pads) { return pads.has_value(); })) {
    Shape pads;
    for (const auto& each : known) pads.push_back(each->before);
    for (const auto& each : known) pads.push_back(each->after);
    return op.list(pads);
  }
  if (!ops::has_setting(op, "axes")) return op.setting("pads");
  const Var axes = gather(op.list(all_axes(rank)), op.setting("axes"));
  return scatter(op.list(Shape(2 * rank)), concat({axes, axes + rank}), op.setting("pads"),
                 {.reduction = ScatterReduction::add});
}

// For the modes that repeat elements: the index from which each place of a padded axis is copied.
// None if the axis stays as it is.
Var repeated_places(const Call& op, const Shape& shape, std::int64_t axis) {
  const std::optional<ops::AxisPads> known = ops::axis_pads(op)[axis];
  if (known && known->before == 0 && known->after == 0) return {};
  const std::vector<Var> pads = unstack(all_pads(op));
  const Var before = pads[axis];
  const Var after = pads[std::ssize(shape) + axis];
  const Var extent = op.scalar(shape[axis]);
  const Var first = maximum(-before, 0);
  const Var kept = extent - first + minimum(after, 0);
  const Dim count =
      known ? known->before + shape[axis] + known->after : ops::as_extent(before + extent + after);
  const Var places = range(op.graph(), count) - (before + first);
  const auto mode = op.choice<PadMode>("mode");
  if (mode == PadMode::edge) return first + clip(places, 0, kept - 1);
  if (mode == PadMode::wrap) return first + mod(places, kept);
  const Var mirror = 2 * kept - (mode == PadMode::symmetric ? 1 : 2);
  const Var phase = mod(places, mode == PadMode::symmetric ? mirror + 1 : mirror);
  return first + where(phase < kept, phase, mirror - phase);
}

// Runtimes neither crop as they repeat, nor go round an axis more than once.
bool suits_pad(const Call& op) {
  const auto mode = op.choice<PadMode>("mode");
  const Dim* extent = op.input().shape().data();
  return mode != PadMode::symmetric &&
         std::ranges::all_of(ops::axis_pads(op), [&](const auto& pads) {
           const Dim& own = *extent++;
           if (!pads || is_less(min(pads->before, pads->after), 0) != Truth::no) return false;
           const Dim widest = max(pads->before, pads->after);
           return mode == PadMode::edge || widest == 0 || is_less(widest, own) == Truth::yes;
         });
}

Results export_pad(const Call& op) {
  Var x = op.input();
  const Var pads = all_pads(op);
  if (pads.type().contents == Shape(2 * x.rank())) return {x};
  const bool is_constant = op.choice<PadMode>("mode") == PadMode::constant;
  // The value is converted to the dtype of x, not to a wider one.
  if (is_constant && !op.input(2).exists())
    return ops::reapply(op, {x, op.input(1), ops::scalar_like(x, op.number("value")), op.input(3)});
  if ((only(x.dtype()) & (floats | wide_integers)) == 0) return op.in_wider_dtype();
  if (is_constant) return op.emit("Pad", {x, pads, reshape(op.input(2), Shape())});
  if (suits_pad(op)) return op.emit("Pad", {x, pads}, {{"mode", op.text("mode")}});
  for (std::int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    if (const Var places = repeated_places(op, op.input().shape(), axis); places.exists())
      x = gather(x, places, axis);
  }
  return {x};
}

Results export_pad_backward(const Call& op) {
  Var dx = op.input();
  const Shape& shape = op.dims("shape");
  if (op.choice<PadMode>("mode") == PadMode::constant) return {pad(dx, -all_pads(op))};
  for (std::int64_t axis = 0; axis < dx.rank(); ++axis) {
    const Var places = repeated_places(op, shape, axis);
    if (!places.exists()) continue;
    const Var zeros =
        full(op.graph(), dx.dtype(), ops::with_extent(dx.shape(), axis, shape[axis]), 0);
    dx = scatter(zeros, places, dx, {axis, ScatterReduction::add});
  }
  return {dx};
}

}  // namespace

Exporters slicing_exporters() {
  return {
      {"pad", export_pad},
      {"pad_backward", export_pad_backward},
      {"slice", export_slice},
      {"slice_backward", export_slice_backward},
  };
}

}  // namespace pullback::onnx::exporting
