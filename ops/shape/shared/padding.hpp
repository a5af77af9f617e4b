// What pad and its transpose share: the settings `pads` and `axes`, and the attribute `mode`.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

struct AxisPads {
  Dim before, after;
};

/// The shared attributes, and one more.
std::vector<AttrSpec> pad_schema(AttrSpec own);

/// One for each axis of the first input; nothing where it depends on a value. Checks the settings.
std::vector<std::optional<AxisPads>> axis_pads(const Node& op);

/// The extent that one axis of `shape` gets. Throws if the mode has no elements to repeat.
Dim padded_extent(const Node& op, const Shape& shape, std::int64_t axis, const AxisPads& pads);

/// For the modes that repeat elements: the index from which each place of a padded axis is copied.
Var pad_sources(const Node& op, const AxisPads& pads, std::int64_t extent);

}  // namespace pullback::ops
