// Resampling. Resize serves the usual cases, and sums over taps the rest and the gradient.
#include <algorithm>

#include "io/onnx/export/exporter.hpp"
#include "ops/image/shared/resize_filters.hpp"
#include "ops/image/shared/resizing.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/image.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

// One axis, with float64 scalars for what may depend on symbols or on values.
struct Resampled {
  std::int64_t axis;
  Dim input, output;
  // The scale is up / down.
  Var up, down;
  // The bounds from `roi`.
  Var start, end;
};

// Element i of a list of floats that is an input, and has one for all or one for each.
Var setting_element(const Call& op, Var list, std::size_t i) {
  return gather(cast(list, float64), op.scalar(Dim(i) % list.dim(0)));
}

// A scale stands for the simplest fraction that rounds to it in float32. If that makes a whole
// number of pixels, it is the ratio of the extents.
void scale_by_value(const Call& op, Resampled& resampled, Var scale) {
  const Var input = op.scalar(resampled.input, float64);
  const Var output = floor(input * scale * (1 + 0x1p-24));
  const Var is_whole = (output > 0) & (output >= input * scale * (1 - 0x1p-24));
  resampled.output = ops::as_extent(cast(output, int64));
  resampled.up = where(is_whole, output, scale);
  resampled.down = where(is_whole, input, 1);
}

// Every axis gets the smallest or the largest of the scales to `size`.
void share_one_scale(const Call& op, std::vector<Resampled>& all) {
  const Shape& size = op.dims("size");
  const bool smallest = op.choice<ResizeFit>("fit") == ResizeFit::not_larger;
  Var up = op.scalar(size[0], float64);
  Var down = op.scalar(all[0].input, float64);
  for (std::size_t i = 1; i < all.size(); ++i) {
    const Var other_up = op.scalar(size[i % size.size()], float64);
    const Var other_down = op.scalar(all[i].input, float64);
    const Var wins =
        smallest ? other_up * down < up * other_down : other_up * down > up * other_down;
    up = where(wins, other_up, up);
    down = where(wins, other_down, down);
  }
  for (Resampled& each : all) {
    each.up = up;
    each.down = down;
  }
}

std::vector<Resampled> resampled_axes(const Call& op, const Shape& source) {
  const Ints axes = ops::resized_axes(op);
  const auto scalings = ops::resize_scalings(op, source);
  const auto roi = ops::resize_roi(op, axes.size());
  const auto bound = [&](std::size_t i) {
    return roi ? op.graph().constant(Tensor::scalar((*roi)[i]))
               : setting_element(op, op.input(3), i);
  };
  std::vector<Resampled> all;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    all.push_back({.axis = axes[i],
                   .input = source[axes[i]],
                   .start = bound(i),
                   .end = bound(axes.size() + i)});
    if (!scalings) {
      scale_by_value(op, all[i], setting_element(op, op.input(2), i));
      continue;
    }
    all[i].output = (*scalings)[i].output;
    all[i].up = op.scalar((*scalings)[i].up, float64);
    all[i].down = op.scalar((*scalings)[i].down, float64);
  }
  if (op.choice<ResizeFit>("fit") != ResizeFit::stretch) share_one_scale(op, all);
  return all;
}

// Where the result's pixels i lie in the input.
Var source_positions(const Call& op, const Resampled& axis, Var i) {
  const Var last_in = op.scalar(axis.input - 1, float64);
  const Var last_out = op.scalar(axis.output - 1, float64);
  const Var is_sole = equal(last_out, 0);
  const Var half_pixel = ((2 * i + 1) * axis.down - axis.up) / (2 * axis.up);
  switch (op.choice<ResizeCoordinates>("coordinates")) {
    case ResizeCoordinates::half_pixel: return half_pixel;
    case ResizeCoordinates::half_pixel_symmetric:
      return ((2 * i - last_out) * axis.down + last_in * axis.up) / (2 * axis.up);
    case ResizeCoordinates::pytorch_half_pixel: return where(is_sole, 0, half_pixel);
    case ResizeCoordinates::align_corners: return where(is_sole, 0, i * last_in / last_out);
    case ResizeCoordinates::asymmetric: return i * axis.down / axis.up;
    case ResizeCoordinates::tf_crop_and_resize: break;
  }
  return last_in * lerp(axis.start, axis.end, where(is_sole, 0.5, i / last_out));
}

// Both are [output, taps]. A pixel that a crop has left has no weight at all.
struct Taps {
  Var indices, weights;
};

Taps area_weights(const Call& op, const Resampled& axis) {
  const Var i = unsqueeze(range(op.graph(), axis.output), 1);
  const Var input = op.scalar(axis.input);
  const Var output = op.scalar(axis.output);
  const Var begin = floor_divide(i * input, output);
  const Var end = floor_divide((i + 1) * input + output - 1, output);
  const Var indices = begin + range(op.graph(), (axis.input - 1) / max(axis.output, 1) + 2);
  return {minimum(indices, input - 1), where(indices < end, 1 / cast(end - begin, float64), 0)};
}

Var nearest_pixels(NearestMode mode, Var positions) {
  if (mode == NearestMode::round_prefer_floor) return ceil(positions - 0.5);
  if (mode == NearestMode::round_prefer_ceil) return floor(positions + 0.5);
  return mode == NearestMode::floor ? floor(positions) : ceil(positions);
}

Taps weighted_taps(const Call& op, const Resampled& axis) {
  const auto mode = op.choice<Interpolation>("mode");
  if (mode == Interpolation::area) return area_weights(op, axis);
  const Var positions =
      source_positions(op, axis, unsqueeze(range(op.graph(), axis.output, {.dtype = float64}), 1));
  const Var last = op.scalar(axis.input - 1, float64);
  Var places = nearest_pixels(op.choice<NearestMode>("nearest_mode"), positions);
  Var weights = ones_like(positions);
  if (mode != Interpolation::nearest) {
    const double reach = ops::filter_radius(mode);
    const bool is_stretched = op.flag("antialias");
    const Var stretch = is_stretched ? maximum(axis.down / axis.up, 1) : op.scalar(1, float64);
    // down / up is at most input / (output - 1), and twice the input for a sole pixel.
    const Dim widening = is_stretched ? 2 * axis.input / max(2 * axis.output - 1, 1) + 1 : 1;
    places =
        floor(positions - reach * stretch) +
        range(op.graph(), std::llround(2 * reach) * widening + 1, {.start = 1, .dtype = float64});
    const Var distance = abs(places - positions) / stretch;
    weights = ops::filter_weight(mode, distance, op.number("cubic_coefficient"));
    weights = where(distance < reach, weights, 0);
    if (op.flag("exclude_outside")) weights = where((places >= 0) & (places <= last), weights, 0);
    weights = weights / sum(weights, {1, true});
  }
  if (op.choice<ResizeCoordinates>("coordinates") == ResizeCoordinates::tf_crop_and_resize)
    weights = where((positions >= 0) & (positions <= last), weights, 0);
  return {cast(clip(places, 0, last), int64), weights};
}

// x has an axis of taps after `axis`. Those of weight 0 must not spread a NaN.
Var weighted(Var x, Var weights, std::int64_t axis) {
  Shape shape = weights.shape();
  shape.resize(x.rank() - axis, 1);
  weights = reshape(weights, shape);
  return where(equal(weights, 0), 0, x * cast(weights, x.dtype()));
}

// Whether Resize to the same extents gives the same pixels. It takes its scales from the extents,
// in float32, where a tie between two nearest pixels could fall to either side.
bool suits_resize(const Call& op) {
  const Var x = op.input();
  const auto scalings = ops::resize_scalings(op, x.shape());
  const auto mode = op.choice<Interpolation>("mode");
  const auto coordinates = op.choice<ResizeCoordinates>("coordinates");
  if (!scalings || x.dtype() != float32 || x.rank() != 4 || ops::resized_axes(op) != Ints{2, 3} ||
      element_count(op.output().shape()) == 0 || mode > Interpolation::cubic ||
      op.flag("antialias") || op.choice<ResizeFit>("fit") != ResizeFit::stretch ||
      coordinates == ResizeCoordinates::tf_crop_and_resize ||
      coordinates == ResizeCoordinates::half_pixel_symmetric)
    return false;
  return std::ranges::all_of(Ints{0, 1}, [&](std::int64_t i) {
    const auto& [output, up, down] = (*scalings)[i];
    if (output * down != x.dim(2 + i) * up) return false;
    return mode != Interpolation::nearest ||
           (coordinates != ResizeCoordinates::align_corners && down != 0 && up % down == 0);
  });
}

// Once its extents are symbols, a size that is computed is like any other.
Results with_size_as_attribute(const Call& op) {
  if (!op.input(1).exists()) return {};
  return ops::reapply(op, {op.input(), Var(), op.input(2), op.input(3)},
                      {{"size", ops::setting_extents(op, "size")}});
}

Results export_resize(const Call& op) {
  if (Results sized = with_size_as_attribute(op); !sized.empty()) return sized;
  if (suits_resize(op)) {
    return op.emit("Resize", {op.input(), Var(), Var(), op.list(op.output().shape())},
                   {{"mode", op.text("mode")},
                    {"coordinate_transformation_mode", op.text("coordinates")},
                    {"nearest_mode", op.text("nearest_mode")},
                    {"cubic_coeff_a", op.number("cubic_coefficient")},
                    {"exclude_outside", op.flag("exclude_outside")}});
  }
  const DType dtype = op.input().dtype();
  const bool copies = op.choice<Interpolation>("mode") == Interpolation::nearest;
  Var x = copies || is_floating(dtype) ? op.input() : cast(op.input(), float64);
  Var is_outside;
  for (const Resampled& each : resampled_axes(op, op.input().shape())) {
    const auto [indices, weights] = weighted_taps(op, each);
    x = gather(x, indices, each.axis);
    x = copies ? squeeze(x, each.axis + 1) : sum(weighted(x, weights, each.axis), {each.axis + 1});
    const Var is_left = ops::along_axis(all(equal(weights, 0), {1}), each.axis, x.rank());
    is_outside = is_outside.exists() ? is_outside | is_left : is_left;
  }
  if (ops::has_setting(op, "roi"))
    x = where(is_outside, ops::scalar_like(x, op.number("extrapolation_value")), x);
  return {x.dtype() == dtype ? x : cast(round(x), dtype)};
}

Results export_resize_backward(const Call& op) {
  if (Results sized = with_size_as_attribute(op); !sized.empty()) return sized;
  Var dx = op.input();
  for (const Resampled& each : resampled_axes(op, op.dims("shape"))) {
    const auto [indices, weights] = weighted_taps(op, each);
    const Var zeros =
        full(op.graph(), dx.dtype(), ops::with_extent(dx.shape(), each.axis, each.input), 0);
    dx = scatter(zeros, indices, weighted(unsqueeze(dx, each.axis + 1), weights, each.axis),
                 {each.axis, ScatterReduction::add});
  }
  return {dx};
}

}  // namespace

Exporters resize_exporters() {
  return {
      {"resize", export_resize, wide_floats | integers},
      {"resize_backward", export_resize_backward, wide_floats},
  };
}

}  // namespace pullback::onnx::exporting
