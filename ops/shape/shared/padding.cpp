#include "ops/shape/shared/padding.hpp"

#include <algorithm>

#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback::ops {
namespace {

// The element of a list of `length` that stands at any place of its endless continuation.
std::int64_t continued_index(std::int64_t place, std::int64_t length, PadMode mode) {
  if (mode == PadMode::edge || length == 1) return std::clamp<std::int64_t>(place, 0, length - 1);
  const std::int64_t mirror = mode == PadMode::symmetric ? 2 * length - 1 : 2 * length - 2;
  const std::int64_t period = mode == PadMode::wrap        ? length
                              : mode == PadMode::symmetric ? mirror + 1
                                                           : mirror;
  const std::int64_t phase = (place % period + period) % period;
  return phase < length ? phase : mirror - phase;
}

}  // namespace

std::vector<AttrSpec> pad_schema(AttrSpec own) {
  return {
      {"pads", AttrType::dims, Attr()},
      {"axes", AttrType::integers, Attr()},
      {"mode", AttrType::text, "constant", {"constant", "reflect", "edge", "wrap", "symmetric"}},
      std::move(own)};
}

std::vector<std::optional<AxisPads>> axis_pads(const Node& op) {
  const std::int64_t rank = op.input().rank();
  const std::int64_t count = has_setting(op, "axes") ? setting_length(op, "axes") : rank;
  if (setting_length(op, "pads") != 2 * count) {
    fail("pads has {} entries, but {} axes need {}: those before each axis, then those after.",
         setting_length(op, "pads"), count, 2 * count);
  }
  const std::optional<Shape> pads = setting_dims(op, "pads");
  const std::optional<Ints> axes = setting_axes(op, count);
  std::vector<std::optional<AxisPads>> result(rank);
  if (!axes) return result;
  std::ranges::fill(result, AxisPads());
  for (std::int64_t i = 0; i < count; ++i) {
    result[(*axes)[i]] =
        pads ? std::optional(AxisPads{(*pads)[i], (*pads)[count + i]}) : std::nullopt;
  }
  return result;
}

Dim padded_extent(const Node& op, const Shape& shape, std::int64_t axis, const AxisPads& pads) {
  Dim extent = pads.before + shape[axis] + pads.after;
  const Dim kept = min(pads.before, 0) + shape[axis] + min(pads.after, 0);
  const bool repeats = op.choice<PadMode>("mode") != PadMode::constant;
  if (repeats && is_less(kept, 1) == Truth::yes && differ(extent, 0)) {
    fail("mode {} repeats elements, but pads of {} and {} leave none on axis {} of {}.",
         op.text("mode"), pads.before, pads.after, axis, shape);
  }
  return extent;
}

Var pad_sources(const Node& op, const AxisPads& pads, std::int64_t extent) {
  const std::int64_t before = pads.before.value();
  const std::int64_t after = pads.after.value();
  const std::int64_t first = max(-pads.before, 0).value();
  const std::int64_t kept = extent - first + std::min<std::int64_t>(after, 0);
  const auto mode = op.choice<PadMode>("mode");
  Tensor sources(int64, {before + extent + after});
  std::int64_t place = -before - first;
  for (std::int64_t& source : sources.mutable_values<std::int64_t>()) {
    source = first + continued_index(place++, kept, mode);
  }
  return op.graph().constant(sources);
}

}  // namespace pullback::ops
