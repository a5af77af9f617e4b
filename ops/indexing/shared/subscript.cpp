// NumPy's brackets, as at most one slice, one gather and a reshape.
#include "pullback/ops/subscript.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/index.hpp"
#include "graph/transaction.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {
namespace ops::subscripts {
namespace {

template <class Kind>
bool holds(const Subscript& subscript) {
  return std::holds_alternative<Kind>(subscript.value);
}

// As Python writes it.
std::string spelled(const Subscript& subscript) {
  if (const auto* position = std::get_if<Dim>(&subscript.value)) return to_string(*position);
  if (const auto* list = std::get_if<Ints>(&subscript.value)) return to_string(to_shape(*list));
  if (const auto* variable = std::get_if<Var>(&subscript.value))
    return variable->exists() ? variable->name() : "none";
  if (const auto* range = std::get_if<Slice>(&subscript.value)) {
    const auto bound = [](const std::optional<Dim>& at) { return at ? to_string(*at) : ""; };
    return bound(range->start) + ":" + bound(range->stop) +
           (range->step == 1 ? "" : fmt::format(":{}", range->step));
  }
  return holds<NewAxis>(subscript) ? "newaxis" : "...";
}

std::int64_t axes_taken(const Subscript& subscript) {
  if (holds<NewAxis>(subscript) || holds<Ellipsis>(subscript)) return 0;
  const auto* variable = std::get_if<Var>(&subscript.value);
  if (variable == nullptr) return 1;
  if (!variable->exists()) fail("a subscript is no variable. For a whole axis, write Slice().");
  if (is_integer(variable->dtype())) return 1;
  if (variable->dtype() != boolean || variable->rank() == 0)
    fail("{} is neither integers nor a bool mask with axes.", *variable);
  return variable->rank();
}

// The subscripts of x, sorted by the op that serves them.
class Selection {
 public:
  Selection(Var x, const std::vector<Subscript>& subscripts) : x_(x) {
    std::int64_t taken = 0;
    for (const Subscript& each : subscripts) taken += axes_taken(each);
    if (taken > x.rank()) fail("the subscripts take {} axes, but {} has {}.", taken, x, x.rank());
    if (std::ranges::count_if(subscripts, holds<Ellipsis>) > 1)
      fail("only one subscript may be an ellipsis.");
    unnamed_ = x.rank() - taken;

    bool follows_position = false;
    for (const Subscript& each : subscripts) {
      const bool is_position = holds<Dim>(each) || holds<Var>(each) || holds<Ints>(each);
      if (is_position && !follows_position) runs_.push_back(std::ssize(kept_));
      follows_position = is_position;
      std::visit([this](const auto& value) { add(value); }, each.value);
    }
    while (axis_ < x.rank()) kept_.emplace_back(axis_++);
  }

  Var build() const {
    const bool picks_once = std::ranges::all_of(picks_, [](Var at) { return at.rank() == 0; });
    // What is done first decides the cost: one row of a table is less than a slice of all rows.
    Var y = picks_once ? sliced(picked_once()) : sliced(x_);
    Shape shape;
    for (const std::optional<std::int64_t> axis : kept_) shape.push_back(axis ? y.dim(*axis) : 1);
    if (!picks_once) {
      const Var places = flat_places();
      y = picked(y, places);
      // NumPy leaves the positions' axes in place if those subscripts are adjacent, else first.
      const bool stays = runs_.size() == 1;
      if (!stays) y = move_axes(y, axes_from(picked_axes_[0], places), axes_from(0, places));
      shape.insert(shape.begin() + (stays ? runs_[0] : 0), places.shape().begin(),
                   places.shape().end());
    }
    return reshaped(y, shape);
  }

 private:
  static Var reshaped(Var y, const Shape& shape) {
    return y.shape() == shape ? y : reshape(y, shape);
  }

  static Ints axes_from(std::int64_t first, Var of) {
    Ints axes = all_axes(of.rank());
    for (std::int64_t& axis : axes) axis += first;
    return axes;
  }

  void add(NewAxis /*tag*/) { kept_.emplace_back(); }

  void add(Ellipsis /*tag*/) {
    for (std::int64_t i = 0; i < unnamed_; ++i) kept_.emplace_back(axis_++);
  }

  void add(const Slice& range) {
    if (range.step == 0) fail("the step of a slice may not be 0.");
    const bool ascends = range.step > 0;
    if (range.start || range.stop || range.step != 1) {
      cut(range.start.value_or(ascends ? 0 : -1), range.stop.value_or(ascends ? to_end : to_front),
          range.step);
    }
    kept_.emplace_back(axis_++);
  }

  void add(const Dim& position) {
    const Dim& extent = x_.dim(axis_);
    require_in_range(position);
    // A slice would clamp what a gather refuses, so it serves only where that is known.
    if (!position.is_constant() || !extent.is_constant()) {
      pick(from_dim(x_.graph(), position));
      return;
    }
    const Dim first = position.value() < 0 ? position + extent : position;
    cut(first, first + 1, 1);
    ++axis_;
  }

  void add(const Ints& positions) {
    for (const std::int64_t position : positions) require_in_range(position);
    pick(x_.graph().constant(Tensor::from({std::ssize(positions)}, positions)));
  }

  void add(Var positions) {
    require_member(x_.graph(), positions);
    if (positions.dtype() != boolean) {
      pick(positions);
      return;
    }
    const Shape covered = subshape(x_.shape(), axis_, axis_ + positions.rank());
    if (differ(positions.shape(), covered))
      fail("the mask {} does not have the shape {} of the axes that it covers.", positions,
           covered);
    // Once symbols are bound, only a mask of that very shape passes both of these.
    if (positions.shape() != covered)
      positions = broadcast_to(reshape(positions, covered), positions.shape());
    for (const Var column : unstack(nonzero(positions), 1)) pick(column);
  }

  void require_in_range(const Dim& position) const {
    const Dim& extent = x_.dim(axis_);
    if (is_less(position, extent) == Truth::no || is_less(position, -extent) == Truth::yes) {
      fail("index {} is out of range for axis {} of {}, which has {} elements.", position, axis_,
           x_, extent);
    }
  }

  void cut(const Dim& start, const Dim& stop, std::int64_t step) {
    starts_.push_back(start);
    stops_.push_back(stop);
    steps_.push_back(step);
    cut_axes_.push_back(axis_);
  }

  void pick(Var positions) {
    picks_.push_back(positions);
    picked_axes_.push_back(axis_++);
  }

  Var sliced(Var y) const {
    return cut_axes_.empty() ? y : slice(y, {starts_, stops_, cut_axes_, steps_});
  }

  Shape picked_extents() const {
    Shape extents;
    for (const std::int64_t axis : picked_axes_) extents.push_back(x_.dim(axis));
    return extents;
  }

  // The positions within the picked axes, taken as one.
  Var flat_places() const {
    if (picks_.size() == 1) return picks_[0];
    const Shape shape = broadcast_shapes(picks_);
    std::vector<Var> coordinates;
    for (const Var at : picks_) coordinates.push_back(broadcast_to(as_index(at), shape));
    return ravel_index(stack(coordinates, -1), picked_extents());
  }

  // The axes of `places` come where the first picked axis was.
  Var picked(Var y, Var places) const {
    const std::int64_t first = picked_axes_[0];
    const std::int64_t count = std::ssize(picks_);
    if (picked_axes_.back() - first >= count) {
      Ints adjacent = all_axes(count);
      for (std::int64_t& axis : adjacent) axis += first;
      y = move_axes(y, picked_axes_, adjacent);
    }
    Shape merged = with_extent(y.shape(), first, element_count(picked_extents()));
    merged.erase(merged.begin() + first + 1, merged.begin() + first + count);
    return gather(reshaped(y, merged), places, first);
  }

  // x at the scalar positions, with its rank kept.
  Var picked_once() const {
    return picks_.empty() ? x_ : unsqueeze(picked(x_, flat_places()), picked_axes_);
  }

  Var x_;
  // The next axis of x, and how many an ellipsis stands for.
  std::int64_t axis_ = 0, unnamed_ = 0;
  Shape starts_, stops_;
  Ints steps_, cut_axes_;
  std::vector<Var> picks_;
  Ints picked_axes_;
  // The result's axes but for those of the positions: each an axis of x, or a new one.
  std::vector<std::optional<std::int64_t>> kept_;
  // Where in `kept_` each run of adjacent positions lies.
  Ints runs_;
};

}  // namespace
}  // namespace ops::subscripts

Var subscript(Var x, const std::vector<Subscript>& subscripts) {
  Transaction transaction(x.graph());
  const auto call = [&] {
    std::vector<std::string> parts;
    for (const Subscript& each : subscripts) parts.push_back(ops::subscripts::spelled(each));
    return fmt::format("{}[{}]", x.name(), fmt::join(parts, ", "));
  };
  const Var y =
      with_context(call, [&] { return ops::subscripts::Selection(x, subscripts).build(); });
  transaction.commit();
  return y;
}

Var Var::operator[](const Subscript& first) const { return subscript(*this, {first}); }

Var Var::operator[](std::initializer_list<Subscript> subscripts) const {
  return subscript(*this, subscripts);
}

}  // namespace pullback
