// Operators that read images between their pixels, or put them together from patches.
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/operators/window.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/image/shared/interpolation.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx {
namespace {

// Some names changed between opsets.
Interpolation interpolation_mode(Call& call, Interpolation fallback) {
  using enum Interpolation;
  if (!call.find<std::string>("mode")) return fallback;
  return call.choice<Interpolation>("mode", {{"nearest", nearest},
                                             {"linear", linear},
                                             {"cubic", cubic},
                                             {"bilinear", linear},
                                             {"bicubic", cubic}});
}

// Our op would also take one entry for all axes.
Var resize_by(Var x, Var size, Var scales, Var roi, const Ints& axes, Attrs attrs) {
  if (size.exists() == scales.exists()) fail("it needs either scales or sizes.");
  ops::require_shape(size.exists() ? size : scales, size.exists() ? "sizes" : "scales",
                     {axes.size()});
  attrs.emplace_back("axes", axes);
  if (size.exists()) attrs.emplace_back("size", to_extents(size));
  const Var numbers = x.dtype() == boolean ? cast(x, uint8) : x;
  return cast(apply_op("resize", {numbers, Var(), scales, roi}, attrs), x.dtype());
}

// Upsample, and Resize before opset 11. Their nearest pixel lies before a position on an axis that
// grows, and after it on one that shrinks.
Results convert_upsample(Call& call) {
  Var x = call.input();
  Var scales = call.opset() < 9 ? Var() : call.setting(1);
  if (!scales.exists()) {
    const std::vector<double> given = call.numbers("scales");
    scales = call.graph().constant(Tensor::from<double>({std::ssize(given)}, given));
  }
  const Interpolation mode = interpolation_mode(call, Interpolation::nearest);
  const auto resized = [&](Var factors, NearestMode nearest) {
    return resize_by(x, {}, factors, {}, all_axes(x.rank()),
                     {{"mode", mode},
                      {"coordinates", ResizeCoordinates::asymmetric},
                      {"nearest_mode", nearest}});
  };
  if (mode == Interpolation::nearest && known_number(min(scales)).value_or(0) < 1) {
    x = resized(minimum(scales, 1), NearestMode::ceil);
    scales = maximum(scales, 1);
  }
  return {resized(scales, NearestMode::floor)};
}

Results convert_resize(Call& call) {
  if (call.opset() < 11) return convert_upsample(call);
  const Var x = call.input();
  const Ints axes = call.integers("axes", all_axes(x.rank()));
  // Opset 11 has an empty list where later ones leave an input out.
  const auto list = [&](std::size_t index) {
    const Var given = call.optional_setting(index);
    return given.exists() && element_count(given.shape()) != 0 ? given : Var();
  };
  const Interpolation mode = interpolation_mode(call, Interpolation::nearest);
  std::string coordinates = call.text("coordinate_transformation_mode", "half_pixel");
  std::string nearest = call.text("nearest_mode", "round_prefer_floor");
  if (coordinates == "tf_half_pixel_for_nn") {
    // Its positions lie half a pixel further on, which another rounding makes up for.
    if (mode != Interpolation::nearest || !nearest.ends_with("floor"))
      fail("tf_half_pixel_for_nn needs mode nearest, with floor or round_prefer_floor.");
    coordinates = "half_pixel";
    nearest = nearest == "floor" ? "round_prefer_ceil" : "ceil";
  }
  Var roi = list(1);
  if (coordinates != "tf_crop_and_resize") {
    roi = {};
  } else if (!roi.exists()) {
    roi = repeat(int_list(call.graph(), {0, 1}), axes.size(), 0);
  }
  const std::string fit = call.text("keep_aspect_ratio_policy", "stretch");
  const Var size = list(3);
  return {resize_by(x, size, list(2), roi, axes,
                    {{"mode", mode},
                     {"coordinates", coordinates},
                     {"nearest_mode", nearest},
                     {"antialias", call.flag("antialias")},
                     {"cubic_coefficient", call.number("cubic_coeff_a", -0.75)},
                     {"exclude_outside", call.flag("exclude_outside")},
                     {"fit", size.exists() ? fit : "stretch"},
                     {"extrapolation_value", call.number("extrapolation_value", 0)}})};
}

Results convert_grid_sample(Call& call) {
  using enum GridPadding;
  const Var x = call.input();
  const GridSampleOptions options{
      interpolation_mode(call, Interpolation::linear),
      call.choice<GridPadding>("padding_mode",
                               {{"zeros", zeros}, {"border", border}, {"reflection", reflection}}),
      call.flag("align_corners")};
  const Var numbers = is_floating(x.dtype()) ? x : widened(x);
  return {cast(grid_sample(numbers, call.input(1), options), x.dtype())};
}

Results convert_affine_grid(Call& call) {
  const Shape size = to_extents(call.input(1));
  if (size.size() < 3) fail("size is {}, but must be [batch, channels, spatial...].", size);
  return {affine_grid(call.input(),
                      {ops::subshape(size, 2, std::ssize(size)), call.flag("align_corners")})};
}

Results convert_col2im(Call& call) {
  const Shape size = to_extents(call.input(1));
  return {apply_op("combine_patches", {call.input()},
                   {{"size", size},
                    {"kernel", to_extents(call.input(2))},
                    {"strides", window_list(call, "strides", size.size(), 1)},
                    {"pads", window_list(call, "pads", 2 * size.size(), 0)},
                    {"dilations", window_list(call, "dilations", size.size(), 1)}})};
}

// What each tap of each window of a DeformConv reads, as [batch, channels, taps, windows...]. Each
// group of channels with offsets of its own counts as an image.
Var deformed_taps(Call& call, const ConvOptions& window, const Shape& kernel) {
  Graph& graph = call.graph();
  const Var x = call.input(0);
  const std::int64_t axes = std::ssize(kernel);
  const std::int64_t groups = call.integer("offset_group", 1);
  const Dim images = x.dim(0) * groups;
  const Dim taps = element_count(kernel);
  Shape points = {images, taps};
  for (std::int64_t i = 0; i < axes; ++i) {
    const Dim padded = x.dim(2 + i) + window.pads[i] + window.pads[axes + i];
    points.push_back((padded - (kernel[i] - 1) * window.dilations[i] - 1) / window.strides[i] + 1);
  }
  const auto per_example = [&](const Dim& channels) {
    return ops::with_extent(ops::with_extent(points, 0, x.dim(0)), 1, channels);
  };
  ops::require_shape(call.input(2), "offset", per_example(groups * taps * axes));
  Shape by_axis = points;
  by_axis.insert(by_axis.begin() + 2, axes);
  const std::vector<Var> offsets = unstack(reshape(widened(call.input(2)), by_axis), 2);

  std::vector<ops::AxisTaps> neighbours;
  for (std::int64_t i = 0; i < axes; ++i) {
    const Var later = from_dim(graph, element_count(ops::subshape(kernel, i + 1, axes)));
    const Var tap = mod(floor_divide(range(graph, taps), later), from_dim(graph, kernel[i]));
    const Var start = range(graph, points[2 + i]) * window.strides[i] - window.pads[i];
    const Var regular = ops::along_axis(tap * window.dilations[i], 1, x.rank()) +
                        ops::along_axis(start, 2 + i, x.rank());
    neighbours.push_back(ops::interpolation_taps(offsets[i] + cast(regular, offsets[i].dtype()),
                                                 x.dim(2 + i), Interpolation::linear,
                                                 GridPadding::zeros));
  }
  const Var grouped =
      reshape(x, ops::with_extent(ops::with_extent(x.shape(), 0, images), 1, x.dim(1) / groups));
  Var values = ops::interpolate(move_axes(grouped, 1, -1), range(graph, images), neighbours);
  if (const Var mask = call.optional_input(4); mask.exists()) {
    ops::require_shape(mask, "mask", per_example(groups * taps));
    values = values * unsqueeze(reshape(mask, points), -1);
  }
  points[0] = x.dim(1);
  points.insert(points.begin(), x.dim(0));
  return reshape(move_axes(values, -1, 1), points);
}

// A convolution of one pixel over the taps, taken as channels.
Results convert_deform_conv(Call& call) {
  const Var w = call.input(1);
  if (w.rank() != call.input().rank())
    fail("the weights are {}, but need the rank of {}.", w, call.input());
  const ConvOptions window = conv_options(call, w);
  if (window.padding != Padding::explicit_pads) fail("the attribute auto_pad is not supported.");
  const Var taps = deformed_taps(call, window, ops::subshape(w.shape(), 2, w.rank()));
  Shape image = ops::subshape(taps.shape(), 1, taps.rank());
  image[1] = image[0] * image[1];
  image[0] = taps.dim(0);
  Shape filters = {w.dim(0), w.dim(1) * taps.dim(2)};
  filters.resize(w.rank(), 1);
  return {conv(reshape(taps, image), reshape(w, filters),
               {.bias = call.optional_input(3), .groups = window.groups})};
}

}  // namespace

Converters resampling_converters() {
  return {
      {"AffineGrid", convert_affine_grid}, {"Col2Im", convert_col2im},
      {"DeformConv", convert_deform_conv}, {"GridSample", convert_grid_sample},
      {"Resize", convert_resize},          {"Upsample", convert_upsample},
  };
}

}  // namespace pullback::onnx
