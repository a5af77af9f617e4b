// Reading, writing and making by positions.
#include <algorithm>

#include "io/onnx/export/exporter.hpp"
#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/shape/shared/dynamic_window.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

// ScatterElements, on indices and updates that broadcast to one shape.
Var scattered(const Call& op, Var x, Var indices, Var updates, std::int64_t axis,
              const std::string& reduction = "none") {
  const Shape shape = ops::with_extent(x.shape(), axis, indices.dim(axis));
  return op.emit_as(ops::like(x), "ScatterElements",
                    {x, broadcast_to(indices, shape), broadcast_to(updates, shape)},
                    {{"axis", axis}, {"reduction", reduction}});
}

// ONNX leaves open which of two updates to one place stays, so both become the last. Nor does it
// say what becomes of a NaN in a maximum.
Results scatter_elements(const Call& op, Var indices, Var updates) {
  const Var x = op.input();
  const std::int64_t axis = op.axis();
  const auto reduction = op.choice<ScatterReduction>("reduction");
  if (reduction == ScatterReduction::none) {
    const Var turns = ops::along_axis(range(op.graph(), indices.dim(axis)), axis, x.rank());
    const Var zeros =
        full(op.graph(), int64, ops::with_extent(indices.shape(), axis, x.dim(axis)), 0);
    const Var last = scattered(op, zeros, indices, turns, axis, "max");
    updates = take_along_axis(updates, take_along_axis(last, indices, axis), axis);
  }
  const Var y = scattered(op, x, indices, updates, axis, op.text("reduction"));
  if (reduction < ScatterReduction::max || !is_floating(x.dtype())) return {y};
  const auto only_nans = [](Var values) { return where(is_nan(values), values, 0); };
  const Var nans = scattered(op, only_nans(x), indices, only_nans(updates), axis, "add");
  return {where(is_nan(nans), nans, y)};
}

Results export_scatter_along_axis(const Call& op) {
  const Shape shape = ops::with_extent(op.input().shape(), op.axis(), op.input(1).dim(op.axis()));
  return scatter_elements(op, op.input(1), broadcast_to(op.input(2), shape));
}

// ScatterND would do, but ONNX Runtime splits its updates among threads even if they collide.
Results export_scatter(const Call& op) {
  const Var x = op.input();
  const Dim count = element_count(op.input(1).shape());
  const Var updates = broadcast_to(op.input(2), ops::picked_shape(op, ops::Picking::slices));
  return scatter_elements(
      op, reshape(op.input(1), ops::with_extent(Shape(x.rank(), 1), op.axis(), count)),
      reshape(updates, ops::with_extent(x.shape(), op.axis(), count)));
}

Results export_take_along_axis(const Call& op) {
  const Var x = op.input();
  const Shape& shape = op.output().shape();
  return op.emit("GatherElements",
                 {broadcast_to(x, ops::with_extent(shape, op.axis(), x.dim(op.axis()))),
                  broadcast_to(op.input(1), shape)},
                 {{"axis", op.axis()}});
}

// A window that fits does not cross zero, so a negative start gives negative indices throughout.
Var window_indices(Var starts, std::int64_t index, const Dim& size) {
  const Var start = starts.rank() == 0 ? starts : gather(starts, from_dim(starts.graph(), index));
  return start + range(starts.graph(), size);
}

Results export_dynamic_slice(const Call& op) {
  const Shape& sizes = op.dims("sizes");
  const Ints axes = ops::window_axes(op, op.input(1), std::ssize(sizes));
  Var x = op.input();
  for (std::int64_t i = 0; i < std::ssize(axes); ++i)
    x = gather(x, window_indices(op.input(1), i, sizes[i]), axes[i]);
  return {x};
}

// Cuts the window out one axis at a time, and puts each cut back with the next one in it.
Results export_dynamic_update_slice(const Call& op) {
  const Var starts = op.input(2);
  const Ints axes =
      ops::window_axes(op, starts, op.has("axes") ? 0 : element_count(starts.shape()).value());
  Var update = op.input(1);
  std::vector<Var> cuts = {op.input(0)}, indices;
  for (const std::int64_t axis : axes) {
    indices.push_back(window_indices(starts, std::ssize(indices), update.dim(axis)));
    cuts.push_back(gather(cuts.back(), indices.back(), axis));
  }
  for (std::int64_t i = std::ssize(axes) - 1; i >= 0; --i) {
    const Var places = ops::along_axis(indices[i], axes[i], update.rank());
    update = scattered(op, cuts[i], places, update, axes[i]);
  }
  return {update};
}

Results export_invert_permutation(const Call& op) {
  const Var perm = op.input();
  return {scattered(op, zeros_like(perm), perm, range(op.graph(), perm.dim(0)), 0)};
}

// How far apart neighbours along each axis are.
Var row_major_strides(const Call& op, const Shape& shape) {
  Shape strides;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis)
    strides.push_back(element_count(ops::subshape(shape, axis + 1, std::ssize(shape))));
  return op.list(strides);
}

Results export_ravel_index(const Call& op) {
  const Var x = op.input();
  const Shape& shape = op.dims("shape");
  return {sum(where(x < 0, x + op.list(shape), x) * row_major_strides(op, shape), {-1})};
}

// Runtimes disagree on the shape of the result for a scalar.
Results export_nonzero(const Call& op) {
  const Var x = op.input();
  if (x.rank() == 0) return {};
  return {transpose(op.emit_as({int64, {x.rank(), -1}}, "NonZero", {cast(x, boolean)}))};
}

// Each element that counts goes to its row, and all others to one more.
Results export_nonzero_static(const Call& op) {
  const Shape& shape = op.input().shape();
  const Dim& size = op.dim("size");
  const Var mask = reshape(cast(op.input(), boolean), {element_count(shape)});
  const Var rows = cumsum(cast(mask, int64), {.exclusive = true});
  const Var found = scattered(op, full(op.graph(), int64, {size + 1}, -1),
                              where(mask, minimum(rows, op.scalar(size)), op.scalar(size)),
                              range(op.graph(), mask.dim(0)), 0, "max");
  const Var positions = unsqueeze(narrow(found, 0, 0, size), 1);
  const Var coordinates =
      mod(floor_divide(positions, row_major_strides(op, shape)), op.list(shape));
  return {where(positions < 0, op.integer("fill_value"), coordinates)};
}

Results export_range(const Call& op) {
  const DType dtype = op.output().dtype();
  const DType wide = !op.has("stop") && is_floating(dtype) ? float64 : int64;
  std::vector<Var> bounds;
  for (const Var bound : op.inputs()) bounds.push_back(reshape(cast(bound, wide), Shape()));
  if (op.has("stop"))
    bounds = {op.scalar(op.dim("start")), op.scalar(op.dim("stop")), op.scalar(op.integer("step"))};
  return {cast(op.emit_as({wide, op.output().shape()}, "Range", bounds), dtype)};
}

// An element's place in x is the sum of its coordinates times the strides in their new order.
Results export_permute(const Call& op) {
  Var x = op.input();
  if (std::optional<Ints> perm = ops::setting_ints(op, "perm")) {
    *perm = normalize_axes(*perm, x);
    // Layers that are channels-last leave pairs that cancel.
    if (const Operator* before = Operators::of(x.producer());
        before && before->type == "Transpose") {
      for (std::int64_t& axis : *perm) axis = std::get<Ints>(before->attributes.at("perm"))[axis];
      x = x.producer().input();
    }
    return std::ranges::is_sorted(*perm) ? Results{x}
                                         : op.emit("Transpose", {x}, {{"perm", *perm}});
  }
  const std::vector<Var> extents = unstack(gather(op.list(x.shape()), op.input(1)));
  const std::vector<Var> strides = unstack(gather(row_major_strides(op, x.shape()), op.input(1)));
  Var places = op.scalar(0);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis)
    places =
        unsqueeze(places, -1) + range(op.graph(), ops::as_extent(extents[axis])) * strides[axis];
  return {gather(reshape(x, {element_count(x.shape())}), places)};
}

// Whether each row has a label that counts.
Var is_labelled(const Call& op) {
  const Var labels = op.input(1);
  return op.has("ignore_index") ? not_equal(labels, op.integer("ignore_index")) : labels >= 0;
}

Results export_pick_class(const Call& op) {
  const Var labels = unsqueeze(where(is_labelled(op), op.input(1), 0), op.axis());
  const Var scores = squeeze(take_along_axis(op.input(), labels, op.axis()), op.axis());
  return {where(is_labelled(op), scores, 0)};
}

Results export_pick_class_backward(const Call& op) {
  const std::int64_t axis = normalize_axis(op.integer("axis"), op.output());
  const Var classes =
      ops::along_axis(range(op.graph(), op.dim("classes")), axis, op.output().rank());
  const Var labels = unsqueeze(where(is_labelled(op), op.input(1), -1), axis);
  return {where(equal(labels, classes), unsqueeze(op.input(), axis), 0)};
}

Results export_ctc_states(const Call& op) {
  const std::int64_t blank = op.integer("blank");
  const Var given = op.input(0);
  const Var labels = where(sequence_mask(op.input(2), given.dim(1)), given, blank);
  const PadOptions with_blank = {.axes = -1, .value = static_cast<double>(blank)};
  const Var pairs = pad(unsqueeze(labels, -1), {1, 0}, with_blank);
  return {pad(flatten(pairs), {0, 1}, with_blank)};
}

}  // namespace

Exporters indexing_exporters() {
  constexpr DTypes scatterable = wide_floats | wide_integers | only(uint64);
  return {
      {"ctc_states", export_ctc_states},
      {"dynamic_slice", export_dynamic_slice},
      {"dynamic_update_slice", export_dynamic_update_slice},
      {"gather", direct_on_axis<"Gather">},
      {"invert_permutation", export_invert_permutation},
      {"nonzero", export_nonzero},
      {"nonzero_static", export_nonzero_static},
      {"permute", export_permute},
      {"pick_class", export_pick_class},
      {"pick_class_backward", export_pick_class_backward},
      {"range", export_range},
      {"ravel_index", export_ravel_index},
      {"scatter", export_scatter, scatterable},
      {"scatter_along_axis", export_scatter_along_axis, scatterable},
      {"take_along_axis", export_take_along_axis},
  };
}

}  // namespace pullback::onnx::exporting
