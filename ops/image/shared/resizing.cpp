#include "ops/image/shared/resizing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/frozen.hpp"
#include "ops/image/shared/resize_taps.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/kit/setting.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/image.hpp"

namespace pullback::ops {
namespace {

// The float counterpart of `setting_dims`.
std::optional<std::vector<double>> setting_numbers(const Node& op, std::string_view name,
                                                   Var list) {
  if (!list.exists()) return op.numbers(name);
  if (op.has(name)) fail("give {} either as an attribute or as an input, not both.", name);
  if (list.rank() != 1) fail("{} must be a list of numbers, not {}.", name, list);
  if (!is_fixed(list)) return {};
  return list.value().to_vector<double>();
}

// The first convergent of the continued fraction that equals the scale in float32. So 0.7 and 0.7f
// both make 7 pixels of 10, and a symbolic extent scales exactly as its value will.
Scaling scaled_by(const Dim& input, double scale) {
  if (!(scale >= 0x1p-24 && scale <= 0x1p24)) {
    fail("a scale is {}, but must be positive, from 2^-24 to 2^24.", scale);
  }
  std::pair<double, double> previous = {1, 0};
  std::pair<double, double> fraction = {std::floor(scale), 1};
  double rest = scale;
  while (static_cast<float>(fraction.first / fraction.second) != static_cast<float>(scale) &&
         fraction.second < 0x1p24) {
    rest = 1 / (rest - std::floor(rest));
    const double term = std::floor(rest);
    previous = std::exchange(fraction, {term * fraction.first + previous.first,
                                        term * fraction.second + previous.second});
  }
  const Dim up = static_cast<std::int64_t>(fraction.first);
  const Dim down = static_cast<std::int64_t>(fraction.second);
  return {input * up / down, up, down};
}

// Gives every axis the smallest or the largest of the scales, and rounds its extent. The extents
// hold for symbols, the scales once those are bound.
void keep_aspect_ratio(std::vector<Scaling>& scalings, bool smallest) {
  const std::vector<Scaling> bounds = scalings;
  for (Scaling& scaling : scalings) {
    const Dim input = scaling.down;
    for (const Scaling& bound : bounds) {
      const Dim extent = (2 * input * bound.up + bound.down) / (2 * bound.down);
      scaling.output = smallest ? min(scaling.output, extent) : max(scaling.output, extent);
      if ((is_less(bound.up * scaling.down, scaling.up * bound.down) == Truth::yes) == smallest) {
        scaling = {scaling.output, bound.up, bound.down};
      }
    }
  }
}

bool changes_nothing(const kernels::Resampling& map) {
  std::int64_t position = 0;
  return std::ssize(map.taps) == map.input && std::ranges::all_of(map.taps, [&](const auto& taps) {
           return taps.size() == 1 && taps[0].index == position++;
         });
}

}  // namespace

std::optional<std::vector<double>> resize_roi(const Node& op, std::size_t axes) {
  const bool crops =
      op.choice<ResizeCoordinates>("coordinates") == ResizeCoordinates::tf_crop_and_resize;
  if (crops != has_setting(op, "roi")) {
    fail("roi goes with coordinates = tf_crop_and_resize. Give both or neither.");
  }
  const auto roi = crops ? setting_numbers(op, "roi", op.input(3)) : std::vector<double>(2 * axes);
  if (roi && roi->size() != 2 * axes) {
    fail("roi has {} entries, but needs {} starts and then as many ends.", roi->size(), axes);
  }
  if (roi && !std::ranges::all_of(*roi, [](double bound) { return std::isfinite(bound); }))
    fail("roi is {}, but its bounds must be finite.", Attr(*roi));
  return roi;
}

std::optional<std::vector<Scaling>> resize_scalings(const Node& op, const Shape& source) {
  const Shape inputs = permuted(source, resized_axes(op));
  const auto fit = op.choice<ResizeFit>("fit");
  const bool sized = has_setting(op, "size");
  if (sized == has_setting(op, "scales")) fail("give either size or scales.");
  if (!sized && fit != ResizeFit::stretch) fail("fit = {} needs size, not scales.", op.text("fit"));
  resize_roi(op, inputs.size());

  std::vector<Scaling> scalings;
  if (!sized) {
    const std::optional<std::vector<double>> scales = setting_numbers(op, "scales", op.input(2));
    if (!scales) return {};
    require_one_per_axis(scales->size(), "scales", inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      scalings.push_back(scaled_by(inputs[i], (*scales)[i % scales->size()]));
    }
    return scalings;
  }
  const std::optional<Shape> size = setting_dims(op, "size");
  if (!size) return {};
  for (const Dim& output : per_spatial_axis(*size, "size", inputs.size(), 0)) {
    const Dim& input = inputs[scalings.size()];
    if (input == 0 && (differ(output, 0) || fit != ResizeFit::stretch)) {
      fail("shape {} has no pixels to resize to {}.", source, *size);
    }
    scalings.push_back({output, output, input});
  }
  if (fit != ResizeFit::stretch) keep_aspect_ratio(scalings, fit == ResizeFit::not_larger);
  return scalings;
}

std::vector<InputSpec> resize_inputs(std::string first) {
  return {{std::move(first)},
          {"size", Role::setting, Arity::optional},
          {"scales", Role::setting, Arity::optional},
          {"roi", Role::setting, Arity::optional}};
}

std::vector<AttrSpec> resize_schema(std::vector<AttrSpec> own) {
  const auto first_of = [](std::string name, const std::vector<std::string>& choices) {
    return AttrSpec{std::move(name), AttrType::text, choices[0], choices};
  };
  own.insert(
      own.end(),
      {{"size", AttrType::dims, Attr()},
       {"scales", AttrType::numbers, Attr()},
       first_of("mode", {"nearest", "linear", "cubic", "area", "lanczos3", "lanczos5", "gaussian",
                         "mitchell"}),
       first_of("coordinates", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                "align_corners", "asymmetric", "tf_crop_and_resize"}),
       first_of("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
       {"antialias", AttrType::flag, false},
       {"cubic_coefficient", AttrType::number, -0.75},
       {"exclude_outside", AttrType::flag, false},
       first_of("fit", {"stretch", "not_larger", "not_smaller"}),
       {"roi", AttrType::numbers, Attr()},
       {"extrapolation_value", AttrType::number, 0},
       {"axes", AttrType::integers, Attr()},
       layout_attr()});
  return own;
}

Var apply_with_resize_settings(const Node& op, std::string_view name, Var x, Attrs own) {
  for (const AttrSpec& spec : resize_schema()) {
    if (std::ranges::count(own, spec.name, &Attrs::value_type::first) == 0) {
      own.emplace_back(spec.name, op.attr(spec.name));
    }
  }
  return apply_op(name, {x, op.input(1), op.input(2), op.input(3)}, own);
}

Ints resized_axes(const Node& op) {
  if (!op.has("axes")) return spatial_axes(op);
  if (op.integers("axes").empty()) fail("axes is empty. Name at least one axis to resize.");
  return normalize_axes(op.integers("axes"), op.input());
}

Results map_resizing(const Batching& op) {
  return op.has("axes") ? Results()
                        : op.map(reapply(op, op.inputs(), {{"axes", resized_axes(op)}}));
}

std::optional<Shape> resized_shape(const Node& op, const Shape& source) {
  const std::optional<std::vector<Scaling>> scalings = resize_scalings(op, source);
  if (!scalings) return {};
  const Ints axes = resized_axes(op);
  Shape shape = source;
  for (std::size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = (*scalings)[i].output;
  return shape;
}

std::vector<kernels::Resampling> resize_maps(const Node& op, const Shape& source) {
  const Ints axes = resized_axes(op);
  const std::vector<Scaling> scalings = *resize_scalings(op, source);
  const std::vector<double> roi = *resize_roi(op, axes.size());
  std::vector<kernels::Resampling> maps;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const ResizedAxis axis{source[axes[i]].value(),
                           scalings[i].output.value(),
                           static_cast<double>(scalings[i].up.value()),
                           static_cast<double>(scalings[i].down.value()),
                           roi[i],
                           roi[axes.size() + i]};
    kernels::Resampling map{axes[i], axis.input, resize_taps(op, axis)};
    const bool last_chance = maps.empty() && i + 1 == axes.size();
    if (last_chance || !changes_nothing(map)) maps.push_back(std::move(map));
  }
  return maps;
}

Sample ResizeExample::sample(const Tensor& first) const {
  Sample sample{settings, attrs};
  sample.inputs.insert(sample.inputs.begin(), first);
  return sample;
}

std::vector<ResizeExample> resize_examples() {
  const Attrs sharp = {{"mode", "cubic"}, {"coordinates", "align_corners"}, {"layout", "NHWC"}};
  const Attrs smooth = {{"mode", "linear"}, {"antialias", true}, {"exclude_outside", true}};
  const Attrs fitted = {
      {"mode", "area"}, {"size", 3}, {"fit", "not_larger"}, {"axes", Ints{-1, 0}}};
  const Attrs cropped = {{"mode", "linear"},
                         {"size", 4},
                         {"coordinates", "tf_crop_and_resize"},
                         {"extrapolation_value", 7}};
  return {
      {{1, 2, 2, 3}, {1, 2, 4, 6}, {{"scales", 2}}},
      {{1, 3, 4, 2}, {1, 5, 3, 2}, sharp, {Sampler::list({5, 3})}},
      {{2, 1, 7}, {2, 1, 2}, smooth, {std::nullopt, Tensor::from<float>({1}, {0.375})}},
      {{5, 3}, {3, 2}, fitted},
      {{1, 2, 5},
       {1, 2, 4},
       cropped,
       {std::nullopt, std::nullopt, Tensor::from<float>({2}, {0.25, 1.5})}},
      {{1, 1, 3}, {1, 1, 3}, {{"size", 3}, {"mode", "cubic"}}},
      {{1, 1, 9}, {1, 1, 4}, {{"size", 4}, {"mode", "lanczos3"}, {"antialias", true}}},
      {{1, 1, 3}, {1, 1, 7}, {{"size", 7}, {"mode", "gaussian"}}},
      {{1, 1, 3, 4}, {1, 1, 5, 5}, {{"size", 5}, {"mode", "mitchell"}}},
      {{0, 1, 3}, {0, 1, 2}, {{"size", 2}}},
      {{1, 1, 3}, {1, 1, 0}, {{"size", 0}}},
  };
}

}  // namespace pullback::ops
