#include "lowering/fusion/region.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/checked.hpp"

namespace pullback {
namespace {

// A view of a movement's result, as indices along the movement's axes.
struct Course {
  // A step along an axis of the region is `size` steps along that axis of the movement.
  struct Step {
    std::size_t axis = 0;
    std::int64_t size = 0;
  };
  std::vector<Step> steps;
  // The indices of the region's first element, and their bounds. Those may lie outside the shape.
  Ints first, low, high;
};

std::optional<Course> course_of(const Ints& extents, const kernels::View& view, const Ints& shape) {
  const Ints spans = kernels::dense_view(shape).strides;
  Course course;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    course.first.push_back(view.offset / spans[axis] % shape[axis]);
  course.low = course.high = course.first;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    Course::Step& step = course.steps.emplace_back();
    const std::int64_t stride = view.strides[i];
    if (stride == 0) continue;
    while (spans[step.axis] > std::abs(stride)) ++step.axis;
    if (stride % spans[step.axis] != 0) return {};
    step.size = stride / spans[step.axis];
    (stride > 0 ? course.high : course.low)[step.axis] += step.size * (extents[i] - 1);
  }
  return course;
}

const Movement::Piece* first_piece_met(const Course& course, const Movement& movement) {
  const auto found = std::ranges::find_if(movement.pieces, [&](const Movement::Piece& piece) {
    for (std::size_t axis = 0; axis < piece.begin.size(); ++axis) {
      if (course.high[axis] < piece.begin[axis] ||
          course.low[axis] >= piece.begin[axis] + piece.extents[axis])
        return false;
    }
    return true;
  });
  return found == movement.pieces.end() ? nullptr : &*found;
}

// The region's axis that takes the longest steps along an axis of the movement.
std::size_t coarsest_along(const Course& course, std::size_t axis) {
  const auto size = [&](Course::Step step) { return step.axis == axis ? std::abs(step.size) : 0; };
  return std::ranges::max_element(course.steps, {}, size) - course.steps.begin();
}

// Makes two axes of one, the second with that extent.
void split_axis(Region& region, std::size_t axis, std::int64_t inner) {
  const auto position = static_cast<std::ptrdiff_t>(axis);
  region.extents[axis] /= inner;
  region.extents.insert(region.extents.begin() + position + 1, inner);
  for (kernels::View& view : region.views)
    view.strides.insert(view.strides.begin() + position, view.strides[axis] * inner);
}

void keep_range(Region& region, std::size_t axis, std::int64_t begin, std::int64_t end) {
  const auto position = static_cast<std::ptrdiff_t>(axis);
  region.extents[axis] = end - begin;
  if (end - begin == 1) region.extents.erase(region.extents.begin() + position);
  for (kernels::View& view : region.views) {
    view.offset += begin * view.strides[axis];
    if (end - begin == 1) view.strides.erase(view.strides.begin() + position);
  }
}

// Splits an axis that runs through several rows of the movement's axis, if those are whole.
bool split_at_rows(Region& region, const Course& course, std::size_t axis, std::int64_t row) {
  const std::size_t own = coarsest_along(course, axis);
  const std::int64_t size = std::abs(course.steps[own].size);
  const std::int64_t extent = region.extents[own];
  if (row % size != 0 || extent <= row / size || extent % (row / size) != 0) return false;
  split_axis(region, own, row / size);
  return true;
}

// Cuts off what follows the first slabs that lie on one side of a border, or the first slab if that
// lies on both.
Region cut_at_border(Region& region, const Course& course, std::size_t axis, std::int64_t border) {
  const std::size_t own = coarsest_along(course, axis);
  const std::int64_t size = course.steps[own].size;
  const std::int64_t extent = region.extents[own];
  const std::int64_t reach = size * (extent - 1);
  const std::int64_t room =
      size > 0 ? border - 1 - (course.high[axis] - reach) : course.low[axis] - reach - border;
  const std::int64_t kept = std::max<std::int64_t>(room, 0) / std::abs(size) + 1;
  Region rest = region;
  keep_range(region, own, 0, kept);
  keep_range(rest, own, kept, extent);
  return rest;
}

}  // namespace

std::int64_t Region::volume() const { return checked_product(extents); }

std::uint32_t Region::view(const kernels::View& wanted) {
  const auto position =
      static_cast<std::uint32_t>(std::ranges::find(views, wanted) - views.begin());
  if (position == views.size()) views.push_back(wanted);
  return position;
}

std::uint32_t Region::term(std::size_t buffer, std::uint32_t at) {
  const auto matches = [&](const Term& each) { return each.buffer == buffer && each.view == at; };
  const auto position =
      static_cast<std::uint32_t>(std::ranges::find_if(terms, matches) - terms.begin());
  if (position == terms.size()) terms.push_back({buffer, at});
  return position;
}

bool Region::fit(std::uint32_t at, const Movement& movement, std::vector<Region>& rest) {
  // More cuts than this follow a border that runs askew.
  constexpr int most_changes = 64;
  const Ints& shape = movement.shape;
  for (int changes = 0; changes < most_changes; ++changes) {
    const std::optional<Course> course = course_of(extents, views[at], shape);
    if (!course) return false;
    const auto first_axis_where = [&](const auto& holds) {
      std::size_t axis = 0;
      while (axis < shape.size() && !holds(axis, course->low[axis], course->high[axis])) ++axis;
      return axis;
    };
    std::size_t axis = first_axis_where([&](std::size_t each, std::int64_t low, std::int64_t high) {
      return low < 0 || high >= shape[each];
    });
    if (axis < shape.size()) {
      if (!split_at_rows(*this, *course, axis, shape[axis])) return false;
      continue;
    }
    const Movement::Piece* const piece = first_piece_met(*course, movement);
    if (piece == nullptr) return true;
    axis = first_axis_where([&](std::size_t each, std::int64_t low, std::int64_t high) {
      return low < piece->begin[each] || high >= piece->begin[each] + piece->extents[each];
    });
    if (axis == shape.size()) return true;
    const std::int64_t begin = piece->begin[axis];
    const std::int64_t border = course->low[axis] < begin ? begin : begin + piece->extents[axis];
    rest.push_back(cut_at_border(*this, *course, axis, border));
  }
  return false;
}

Region::Origin Region::origin(std::uint32_t at, const Movement& movement) const {
  const Course course = *course_of(extents, views[at], movement.shape);
  const Movement::Piece* const piece = first_piece_met(course, movement);
  if (piece == nullptr) return {};
  const Ints& strides = piece->source.strides;
  kernels::View source{piece->source.offset};
  for (std::size_t axis = 0; axis < strides.size(); ++axis)
    source.offset += (course.first[axis] - piece->begin[axis]) * strides[axis];
  for (const auto [axis, size] : course.steps)
    source.strides.push_back(size == 0 ? 0 : size * strides[axis]);
  return {piece, std::move(source)};
}

bool Region::bridge_gaps() {
  if (extents.size() < 2) return false;
  const std::size_t rows = extents.size() - 2;
  const std::int64_t pitch = views[0].strides[rows], gap = pitch - extents.back();
  const auto keeps_pace = [&](std::uint32_t at) {
    const Ints& strides = views[at].strides;
    return strides.back() >= 0 && strides.back() <= 1 && strides[rows] == strides.back() * pitch;
  };
  const auto is_unbroken = [&](const Term& term) {
    return term.kind != Term::Kind::read || keeps_pace(term.view);
  };
  const auto is_in_step = [&](const Store& store) { return views[store.view] == views[0]; };
  if (views[0].strides.back() != 1 || gap <= 0 || gap > pitch / 4 ||
      !std::ranges::all_of(terms, is_unbroken) || !std::ranges::all_of(stores, is_in_step))
    return false;
  extents.back() = extents[rows] * pitch - gap;
  extents.erase(extents.end() - 2);
  for (kernels::View& view : views) view.strides.erase(view.strides.end() - 2);
  return true;
}

bool Region::is_scattered(std::uint32_t at) const {
  constexpr std::int64_t long_run = 16;
  const Ints& strides = views[at].strides;
  std::int64_t run = 1;
  for (std::size_t axis = extents.size(); axis-- > 0 && run < long_run;) {
    if (strides[axis] != (strides.back() == 0 ? 0 : run)) return true;
    run *= extents[axis];
  }
  return false;
}

}  // namespace pullback
