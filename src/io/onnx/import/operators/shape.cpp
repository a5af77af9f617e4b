// Constants, and operators that describe or rearrange a tensor.
#include <algorithm>
#include "core/limits.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx {
namespace {

Results convert_constant(Call& call) {
  std::vector<Tensor> given;
  if (const auto value = call.find<Tensor>("value")) given.push_back(*value);
  if (const auto value = call.find<Tensor>("sparse_value")) given.push_back(*value);
  if (const auto value = call.find<std::int64_t>("value_int"))
    given.push_back(Tensor::scalar(*value));
  if (const auto value = call.find<double>("value_float"))
    given.push_back(Tensor::scalar(*value).cast(float32));
  if (const auto list = call.find<Ints>("value_ints"))
    given.push_back(Tensor::from<std::int64_t>({std::ssize(*list)}, *list));
  if (const auto list = call.find<std::vector<double>>("value_floats")) {
    given.push_back(Tensor::from<double>({std::ssize(*list)}, *list).cast(float32));
  }
  if (given.size() != 1) fail("it needs exactly one value, and strings are not supported.");
  return {call.graph().constant(given.front())};
}

Results convert_constant_of_shape(Call& call) {
  const Var value = call.graph().constant(call.get<Tensor>("value", Tensor::scalar(0.0F)));
  return {expand(as_scalar(value), call.input())};
}

Values convert_identity(Call& call) {
  return {call.has_note(stop_gradient_key) ? stop_gradient(call.input()) : call.value()};
}

Results convert_shape(Call& call) {
  const Var x = call.input();
  const auto bound = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const std::int64_t start = bound(call.integer("start", 0));
  const std::int64_t end = std::max(start, bound(call.integer("end", x.rank())));
  return {from_dims(call.graph(), ops::subshape(x.shape(), start, end))};
}

// Whether a symbolic extent of a target shape needs a term for the runs in which it is 0. Terms
// would pile up along a model, so there is none where only an empty x could make it 0, and none for
// a share of x's own extents, as when an image is cut into windows.
bool may_stand_for_copy(const Dim& extent, const Shape& target, Var x) {
  const Dim count = element_count(x.shape());
  if (is_equal(extent, 0) == Truth::no || std::ranges::count(x.shape(), extent) > 0 ||
      count % extent == 0 || element_count(target) == count)
    return false;
  const bool is_own_share = to_string(extent).find('/') != std::string::npos &&
                            std::ranges::includes(count.symbols(), extent.symbols());
  return !is_own_share || target.size() < 4;
}

// Unless `allowzero` is set, an extent of 0 stands for that of x.
Results convert_reshape(Call& call) {
  const Var x = call.input(0);
  const Var target = call.input(1);
  if (call.flag("allowzero")) return {reshape(x, target)};
  if (target.rank() != 1) fail("the shape must be a list, not {}.", target);
  if (std::optional<Shape> shape = target.type().contents) {
    for (std::int64_t i = 0; i < std::ssize(*shape); ++i) {
      Dim& extent = (*shape)[i];
      if (extent == 0) {
        extent = x.dim(i);
      } else if (!extent.is_constant() && i < x.rank() &&
                 may_stand_for_copy(extent, *target.type().contents, x)) {
        extent = extent + (1 - min(max(extent, -extent), 1)) * x.dim(i);
      }
    }
    return {reshape(x, *shape)};
  }
  Shape copied = x.shape();
  check_rank(target.dim(0).value());
  copied.resize(target.dim(0).value());
  return {reshape(x, where(equal(target, 0), from_dims(call.graph(), copied), target))};
}

Results convert_squeeze(Call& call) {
  const Var x = call.input();
  if (const Var axes = call.moved_list("axes", 1, 13); axes.exists()) return {squeeze(x, axes)};
  // ONNX would also drop a symbol that turns out to be 1, but ranks are fixed here.
  return {apply_op("squeeze", {x}, {{"exhaustive", true}})};
}

Results convert_unsqueeze(Call& call) {
  return {unsqueeze(call.input(), call.moved_list("axes", 1, 13))};
}

Results convert_transpose(Call& call) {
  const std::optional<Ints> perm = call.find<Ints>("perm");
  return {perm ? permute(call.input(), *perm) : transpose(call.input())};
}

Results convert_split(Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  const std::int64_t parts = call.integer("num_outputs", call.output_count());
  const Var sizes = call.moved_list("split", 1, 13);
  const Var x = call.input();
  if (sizes.exists() && sizes.dim(0) != 0) return split(x, sizes, axis);
  if (call.opset() < 18 && parts > 0 && ops::differ(x.dim(axis) % parts, 0)) {
    fail("axis {} of {} cannot be split into {} equal parts.", axis, x, parts);
  }
  return split(x, {.parts = parts, .axis = axis});
}

// Going backwards, ONNX moves a start before the front onto the first element. Ours, like Python's,
// would give an empty slice.
Var starts_within(Var x, Var starts, Var axes, Var steps) {
  const std::optional<Ints> known_steps = known_ints(steps);
  if (known_steps && std::ranges::all_of(*known_steps, [](std::int64_t n) { return n > 0; }))
    return starts;
  if (starts.rank() != 1 || steps.shape() != starts.shape()) return starts;  // The op refuses it.
  check_rank(starts.dim(0).value());
  const Ints leading = all_axes(starts.dim(0).value());
  const std::optional<Ints> known_axes = axes.exists() ? known_ints(axes) : leading;
  std::optional<Shape> known = starts.type().contents;
  if (known && known_steps && known_axes && known_axes->size() == known->size()) {
    for (std::size_t i = 0; i < known->size(); ++i) {
      Dim& start = (*known)[i];
      if ((*known_steps)[i] > 0 || (start.is_constant() && start.value() >= -1)) continue;
      const bool is_before_any_axis = start.is_constant() && start.value() < INT64_MIN / 4;
      start = is_before_any_axis ? 0 : max(start, -x.dim((*known_axes)[i]));
    }
    return from_dims(x.graph(), *known);
  }
  const Var extents =
      gather(from_dims(x.graph(), x.shape()), axes.exists() ? axes : int_list(x.graph(), leading));
  return where(steps < 0, maximum(cast(starts, int64), -extents), cast(starts, int64));
}

Results convert_slice(Call& call) {
  const Var x = call.input();
  const Var axes = call.moved_list("axes", 3, 10);
  const Var steps = call.opset() >= 10 ? call.optional_input(4) : Var();
  Var starts = call.moved_list("starts", 1, 10);
  if (starts.exists() && steps.exists()) starts = starts_within(x, starts, axes, steps);
  return {apply_op("slice", {x, starts, call.moved_list("ends", 2, 10), axes, steps})};
}

Results convert_pad(Call& call) {
  using enum PadMode;
  const auto mode = call.choice<PadMode>(
      "mode", {{"constant", constant}, {"reflect", reflect}, {"edge", edge}, {"wrap", wrap}});
  const double value = call.opset() < 11 ? call.number("value", 0) : 0;
  const Var fill = call.optional_setting(2);
  const Var used_fill = fill.exists() && mode == constant ? as_scalar(fill) : Var();
  return {apply_op(
      "pad", {call.input(), call.moved_list("pads", 1, 11), used_fill, call.optional_input(3)},
      {{"mode", mode}, {"value", mode == constant ? value : 0}})};
}

// Both a crop and a padding put the odd pixel at the end.
Results convert_center_crop_pad(Call& call) {
  const Var x = call.input(0);
  const Ints axes = normalize_axes(call.integers("axes", all_axes(x.rank())), x);
  const Shape sizes = to_extents(call.input(1));
  if (sizes.size() != axes.size())
    fail("the shape has {} extents for {} axes.", sizes.size(), axes.size());
  Shape pads(2 * axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim growth = sizes[i] - x.dim(axes[i]);
    pads[i] = max(growth, 0) / 2 - max(-growth, 0) / 2;
    pads[axes.size() + i] = growth - pads[i];
  }
  return {pad(x, pads, {.axes = axes})};
}

SpaceToDepthOptions block_options(Call& call) {
  return {call.integer("blocksize"),
          call.choice<BlockOrder>("mode", {{"DCR", BlockOrder::DCR}, {"CRD", BlockOrder::CRD}})};
}

Results convert_depth_to_space(Call& call) {
  return {depth_to_space(call.input(), block_options(call))};
}

Results convert_space_to_depth(Call& call) {
  return {space_to_depth(call.input(), block_options(call))};
}

Results convert_reverse_sequence(Call& call) {
  return {reverse_sequence(call.input(0), call.input(1),
                           {call.integer("batch_axis", 1), call.integer("time_axis", 0)})};
}

}  // namespace

Converters shape_converters() {
  return {
      {"CenterCropPad", convert_center_crop_pad},
      {"Concat", [](Call& call) { return Results{concat(call.inputs(), call.integer("axis"))}; }},
      {"Constant", convert_constant, 1},
      {"ConstantOfShape", convert_constant_of_shape},
      {"DepthToSpace", convert_depth_to_space},
      {"Expand", [](Call& call) { return Results{expand(call.input(0), call.input(1))}; }},
      {"Flatten",
       [](Call& call) { return Results{flatten(call.input(), call.integer("axis", 1))}; }},
      {.name = "Identity", .since = 1, .convert_values = convert_identity},
      {"Pad", convert_pad},
      {"Reshape", convert_reshape},
      {"ReverseSequence", convert_reverse_sequence},
      {"Shape", convert_shape},
      {"Size",
       [](Call& call) {
         return Results{from_dim(call.graph(), element_count(call.input().shape()))};
       }},
      {"Slice", convert_slice},
      {"SpaceToDepth", convert_space_to_depth},
      {"Split", convert_split},
      {"Squeeze", convert_squeeze},
      {"Tile", [](Call& call) { return Results{tile(call.input(0), call.input(1))}; }},
      {"Transpose", convert_transpose},
      {"Unsqueeze", convert_unsqueeze},
  };
}

}  // namespace pullback::onnx
