// What slice and its transpose share: inputs x, starts, ends, axes and steps.
#pragma once

#include "kernels/movement/strided_copy.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The elements first, first + step, ... that a slice takes from one axis.
struct AxisSlice {
  Dim first;
  /// Nothing while it depends on a value.
  std::optional<Dim> count;
  std::int64_t step = 1;
};

std::vector<InputSpec> slice_inputs(std::string first);
std::vector<AttrSpec> slice_schema();

/// One for each axis of the sliced tensor, which has this shape. Checks the settings.
std::vector<AxisSlice> axis_slices(const Node& op, const Shape& whole);

/// Where the slice lies in that tensor, once everything is known.
kernels::View slice_view(const Node& op, const Shape& whole);

/// The vmap rule. It names the axes, which by default are not all but the leading ones.
Results map_slicing(const Batching& op);

/// Applies the op `name` to x with the settings of this node, and with more attributes.
Var with_slice_settings(std::string_view name, Var x, const Node& op, Attrs attrs = {});

}  // namespace pullback::ops
