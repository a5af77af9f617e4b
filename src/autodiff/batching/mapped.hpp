// A variable of one example, for all examples at once.
#pragma once

#include <span>
#include <vector>

#include "pullback/ops/control.hpp"

namespace pullback::batching {

/// Where the axis of the examples is. Small examples have it last, so that each of their elements
/// is one long row, and picking, stacking and broadcasting them takes no short inner loops.
enum class Place : std::uint8_t { none, first, last };

struct Mapped {
  Var value;
  /// With `none`, all examples share the value.
  Place place = Place::none;

  bool is_mapped() const { return place != Place::none; }
  /// The axis of the examples.
  std::int64_t axis() const { return place == Place::first ? 0 : value.rank() - 1; }
  Shape example_shape() const;
};

using Values = std::vector<Mapped>;

/// The shape of `count` examples.
Shape with_examples(Shape shape, Place place, const Dim& count);

/// The value with its examples at that place. One that they share is repeated, unless the place is
/// none.
Var placed(const Mapped& mapped, Place place, const Dim& count);
Vars placed(std::span<const Mapped> values, std::span<const Place> places, const Dim& count);
Vars stacked(std::span<const Mapped> values, const Dim& count);

/// The variables, with their examples at these places, or along their first axes.
Values at_places(std::span<const Var> variables, std::span<const Place> places);
Values from_stacks(std::span<const Var> variables);

/// The place that suits `count` examples of this shape.
Place best_place(const Shape& shape, const Dim& count);

}  // namespace pullback::batching
