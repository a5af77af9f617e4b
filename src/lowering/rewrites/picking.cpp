// Rules that take a few elements from where they were before they were moved.
#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/frozen.hpp"
#include "graph/op_names.hpp"
#include "lowering/rules.hpp"
#include "ops/kit/op.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "passes/simplify/strided_view.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::ops {
namespace {

bool is_plain_arithmetic(const Node& node) {
  return is_one_of(node, {op::add, op::sub, op::mul, op::neg});
}

// Axes count from the end here, since operands may be broadcast.
bool has_components(Var x, std::int64_t axis) { return x.rank() >= -axis && x.dim(axis) != 1; }

bool is_stack(const Node& node, std::int64_t axis) {
  return node.is(op::concat) && node.axis() - node.output().rank() == axis;
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
bool comes_from_stack(Var x, std::int64_t axis, int depth) {
  const Node node = x.producer();
  if (is_stack(node, axis)) return true;
  if (depth == 0 || !is_plain_arithmetic(node)) return false;
  for (const Var input : node.inputs()) {
    if (has_components(input, axis) && comes_from_stack(input, axis, depth - 1)) return true;
  }
  return false;
}

}  // namespace

Results pick_component(const Rewrite& op) {
  constexpr std::int64_t most_components = 16;
  constexpr int most_steps = 4;
  const Var x = op.input();
  const Shape& picked = op.output().shape();
  const auto cut = std::ranges::mismatch(picked, x.shape()).in1;
  if (cut == picked.end() || *cut != 1 || op.inputs().size() > 1) return {};
  const std::int64_t axis = cut - picked.end();
  const std::vector<AxisSlice> slices = axis_slices(op, x.shape());
  const auto is_forwards = [](const AxisSlice& each) { return each.step == 1; };
  if (with_extent(x.shape(), axis + x.rank(), 1) != picked ||
      !std::ranges::all_of(slices, is_forwards) || x.dim(axis).value() > most_components ||
      !comes_from_stack(x, axis, most_steps))
    return {};

  std::int64_t index = slices.end()[axis].first.value();
  const auto component = [&](Var each) {
    return has_components(each, axis) ? slice(each, axis, index, index + 1) : each;
  };
  const Node maker = x.producer();
  std::vector<Var> components;
  for (const Var input : maker.inputs()) {
    if (!is_stack(maker, axis)) {
      components.push_back(component(input));
    } else if (index < input.dim(axis).value()) {
      return {component(input)};
    } else {
      index -= input.dim(axis).value();
    }
  }
  return reapply(maker, components);
}

Results gather_from_source(const Rewrite& op) {
  const Var x = op.input(), indices = op.input(1);
  if (x.rank() != 1 || x.dim(0) == 0 || !is_fixed(indices) || !op.is_only_use(0)) return {};
  const StridedView view = trace_view(x);
  const std::int64_t count = x.dim(0).value();
  if (view.axes[0].size() < 2) return {};
  Tensor places = indices.value();
  for (std::int64_t& place : places.mutable_values<std::int64_t>()) {
    if (place < 0 || place >= count) return {};
    std::int64_t rest = std::exchange(place, view.offset);
    for (const auto [extent, stride] : std::views::reverse(view.axes[0])) {
      place += rest % extent * stride;
      rest /= extent;
    }
  }
  return {
      gather(reshape(view.base, {element_count(view.base.shape())}), op.graph().constant(places))};
}

}  // namespace pullback::ops
