#include "ops/image/shared/resize_taps.hpp"

#include <algorithm>
#include <cmath>

#include "core/dispatch.hpp"
#include "kernels/tiling/offsets.hpp"
#include "ops/image/shared/resize_filters.hpp"

namespace pullback::ops {
namespace {

using WeightedTaps = std::vector<kernels::WeightedTap>;

// Where result pixel i lies in the input, or nothing if a crop has left it.
std::optional<double> source_position(ResizeCoordinates coordinates, const ResizedAxis& axis,
                                      double i) {
  const auto last_in = static_cast<double>(axis.input - 1);
  const auto last_out = static_cast<double>(axis.output - 1);
  const double half_pixel = ((2 * i + 1) * axis.down - axis.up) / (2 * axis.up);
  switch (coordinates) {
    case ResizeCoordinates::half_pixel: return half_pixel;
    case ResizeCoordinates::half_pixel_symmetric:
      return ((2 * i - last_out) * axis.down + last_in * axis.up) / (2 * axis.up);
    case ResizeCoordinates::pytorch_half_pixel: return axis.output == 1 ? 0 : half_pixel;
    case ResizeCoordinates::align_corners: return axis.output == 1 ? 0 : i * last_in / last_out;
    case ResizeCoordinates::asymmetric: return i * axis.down / axis.up;
    case ResizeCoordinates::tf_crop_and_resize: break;
  }
  const double position =
      last_in * std::lerp(axis.start, axis.end, axis.output == 1 ? 0.5 : i / last_out);
  return position >= 0 && position <= last_in ? std::optional(position) : std::nullopt;
}

double nearest_pixel(NearestMode mode, double position) {
  if (mode == NearestMode::round_prefer_floor) return std::ceil(position - 0.5);
  if (mode == NearestMode::round_prefer_ceil) return std::floor(position + 0.5);
  return mode == NearestMode::floor ? std::floor(position) : std::ceil(position);
}

WeightedTaps area_taps(const ResizedAxis& axis, std::int64_t i) {
  const std::int64_t begin = i * axis.input / axis.output;
  const std::int64_t end = ((i + 1) * axis.input + axis.output - 1) / axis.output;
  WeightedTaps taps;
  for (std::int64_t j = begin; j < end; ++j)
    taps.push_back({j, 1 / static_cast<double>(end - begin)});
  return taps;
}

// A filter, stretched for antialiasing and normalised.
class ResizeFilter {
 public:
  ResizeFilter(const Node& op, const ResizedAxis& axis)
      : mode_(op.choice<Interpolation>("mode")),
        exclude_outside_(op.flag("exclude_outside")),
        coefficient_(op.number("cubic_coefficient")),
        stretch_(op.flag("antialias") ? std::max(1.0, axis.down / axis.up) : 1),
        last_(axis.input - 1) {}

  WeightedTaps taps_at(double position) const {
    const double radius = filter_radius(mode_) * stretch_;
    WeightedTaps taps;
    double total = 0;
    const auto end = convert<std::int64_t>(std::ceil(position + radius));
    for (auto j = convert<std::int64_t>(std::floor(position - radius)) + 1; j < end; ++j) {
      const std::int64_t index = std::clamp<std::int64_t>(j, 0, last_);
      const double weight = filter_weight(
          mode_, std::abs(static_cast<double>(j) - position) / stretch_, coefficient_);
      if (weight == 0 || (exclude_outside_ && index != j)) continue;
      if (taps.empty() || taps.back().index != index) taps.push_back({index, 0});
      taps.back().weight += weight;
      total += weight;
    }
    for (kernels::WeightedTap& tap : taps) tap.weight /= total;
    return taps;
  }

 private:
  Interpolation mode_;
  bool exclude_outside_;
  double coefficient_, stretch_;
  std::int64_t last_;
};

}  // namespace

std::vector<WeightedTaps> resize_taps(const Node& op, const ResizedAxis& axis) {
  // The gradient turns the table around, and a filter that shrinks reads each input a few times.
  kernels::check_table(std::max(axis.input, axis.output),
                       sizeof(WeightedTaps) + 10 * sizeof(kernels::WeightedTap));
  const auto mode = op.choice<Interpolation>("mode");
  const auto coordinates = op.choice<ResizeCoordinates>("coordinates");
  const auto nearest = op.choice<NearestMode>("nearest_mode");
  const ResizeFilter filter(op, axis);
  const auto taps_of = [&](std::int64_t i) -> WeightedTaps {
    if (mode == Interpolation::area) return area_taps(axis, i);
    const std::optional<double> position =
        source_position(coordinates, axis, static_cast<double>(i));
    if (!position) return {};
    if (mode != Interpolation::nearest) return filter.taps_at(*position);
    const auto index = convert<std::int64_t>(nearest_pixel(nearest, *position));
    return {{std::clamp<std::int64_t>(index, 0, axis.input - 1), 1}};
  };
  std::vector<WeightedTaps> taps;
  for (std::int64_t i = 0; i < axis.output; ++i) taps.push_back(taps_of(i));
  return taps;
}

}  // namespace pullback::ops
