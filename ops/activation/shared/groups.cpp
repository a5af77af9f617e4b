#include "ops/activation/shared/groups.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

std::string group_remedies(Var x, std::int64_t axis) {
  constexpr std::int64_t largest_tried = 1024;
  std::vector<std::string> divisors;
  for (std::int64_t divisor = 2; divisor <= largest_tried && divisors.size() < 6; ++divisor) {
    if (x.dim(axis) % divisor == 0) divisors.push_back(std::to_string(divisor));
  }
  std::string text = divisors.empty() ? "" : "groups = " + list_in_words(divisors);
  if (axis == 1 && x.rank() > 2) {
    text += fmt::format("{}axis = -1 for channels-last data", text.empty() ? "" : ", or ");
  }
  return text.empty() ? "" : " Use " + text + ".";
}

Shape grouped_shape(const Node& op, Var x) {
  Shape shape = one_per_group(op, x);
  shape.insert(shape.begin() + op.axis() + 1, op.integer("groups"));
  return shape;
}

}  // namespace

std::vector<AttrSpec> group_schema() {
  return {{"groups", AttrType::integer, 2},
          {"axis", AttrType::integer, 1},
          {"share_ties", AttrType::flag, false}};
}

Shape one_per_group(const Node& op, Var x) {
  const std::int64_t axis = normalize_axis(op.integer("axis"), x);
  const std::int64_t groups = op.integer("groups");
  if (groups < 2) fail("groups must be at least 2, but is {}.", groups);
  if (differ(x.dim(axis) % groups, 0)) {
    fail("axis {} of {} has {} channels, which groups = {} does not divide.{}", axis, x,
         x.dim(axis), groups, group_remedies(x, axis));
  }
  return with_extent(x.shape(), axis, x.dim(axis) / groups);
}

Var split_groups(const Node& op, Var x) { return reshape(x, grouped_shape(op, x)); }

kernels::AroundAxis around_groups(const Node& op, Var x) {
  return around_axis(grouped_shape(op, x), op.axis() + 1);
}

}  // namespace pullback::ops
