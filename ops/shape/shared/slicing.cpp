#include "ops/shape/shared/slicing.hpp"

#include <algorithm>

#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback::ops {
namespace {

// Bounds and steps beyond this act alike, and arithmetic within it cannot overflow.
constexpr std::int64_t beyond_any_axis = std::int64_t{1} << 61;

// A bound, counted from the front but not yet clamped.
Dim bound_from_front(const Dim& bound, const Dim& extent) {
  if (bound.is_constant() && bound.value() > beyond_any_axis) return extent;
  if (bound.is_constant() && bound.value() < -beyond_any_axis) return -1;
  const Dim is_negative = min(max(-bound, 0), 1);
  return bound + is_negative * extent;
}

// Each bound is clamped on one side; passing the other leaves the slice empty anyway.
AxisSlice clamped_slice(const Dim& start, const Dim& end, std::int64_t step, const Dim& extent) {
  step = std::clamp(step, -beyond_any_axis, beyond_any_axis);
  const Dim from = bound_from_front(start, extent);
  const Dim to = bound_from_front(end, extent);
  const Dim first = step > 0 ? max(from, 0) : min(from, extent - 1);
  const Dim distance = step > 0 ? min(to, extent) - first : first - max(to, -1);
  return {first, max((distance - 1) / std::abs(step) + 1, 0), step};
}

}  // namespace

std::vector<InputSpec> slice_inputs(std::string first) {
  std::vector<InputSpec> inputs = {{std::move(first)}};
  for (const AttrSpec& attr : slice_schema()) {
    inputs.push_back({attr.name, Role::setting, Arity::optional});
  }
  return inputs;
}

std::vector<AttrSpec> slice_schema() {
  return {{"starts", AttrType::dims, Attr()},
          {"ends", AttrType::dims, Attr()},
          {"axes", AttrType::integers, Attr()},
          {"steps", AttrType::integers, Attr()}};
}

std::vector<AxisSlice> axis_slices(const Node& op, const Shape& whole) {
  const std::int64_t count = setting_length(op, "starts");
  for (const std::string_view name : {"ends", "axes", "steps"}) {
    if ((name == "ends" || has_setting(op, name)) && setting_length(op, name) != count) {
      fail("{} has {} entries, but starts has {}.", name, setting_length(op, name), count);
    }
  }
  const std::optional<Shape> starts = setting_dims(op, "starts");
  const std::optional<Shape> ends = setting_dims(op, "ends");
  const std::optional<Ints> axes = setting_axes(op, count);
  const std::optional<Ints> steps =
      has_setting(op, "steps") ? setting_ints(op, "steps") : Ints(count, 1);
  if (steps && std::ranges::count(*steps, 0) > 0) fail("steps is {}, but none may be 0.", *steps);

  if (!axes) return std::vector<AxisSlice>(whole.size());
  std::vector<AxisSlice> slices;
  for (const Dim& extent : whole) slices.push_back({0, extent});
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t axis = (*axes)[i];
    slices[axis] = starts && ends && steps
                       ? clamped_slice((*starts)[i], (*ends)[i], (*steps)[i], whole[axis])
                       : AxisSlice();
  }
  return slices;
}

kernels::View slice_view(const Node& op, const Shape& whole) {
  kernels::View view = kernels::dense_view(to_ints(whole));
  auto stride = view.strides.begin();
  for (const AxisSlice& slice : axis_slices(op, whole)) {
    if (slice.count != Dim(0)) view.offset += slice.first.value() * *stride;
    if (slice.count->value() > 1) *stride *= slice.step;
    ++stride;
  }
  return view;
}

Results map_slicing(const Batching& op) {
  if (has_setting(op, "axes")) return {};
  return op.map(reapply(op, op.inputs(), {{"axes", all_axes(setting_length(op, "starts"))}}));
}

Var with_slice_settings(std::string_view name, Var x, const Node& op, Attrs attrs) {
  for (const AttrSpec& spec : slice_schema()) attrs.emplace_back(spec.name, op.attr(spec.name));
  return apply_op(name, {x, op.input(1), op.input(2), op.input(3), op.input(4)}, attrs);
}

}  // namespace pullback::ops
