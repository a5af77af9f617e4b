#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "passes/patterns/patterns.hpp"

namespace pullback::ops {
namespace {

Var sharing_maxout(Var x, std::int64_t groups, std::int64_t axis) {
  return apply_op("maxout", {x}, {{"groups", groups}, {"axis", axis}, {"share_ties", true}});
}

}  // namespace

Results recognize_reshaped_maxout(const Node& max) {
  // For larger groups the kernel of the reduction is the faster one.
  constexpr std::int64_t most_groups = 8;
  const Var grouped = max.input();
  const Ints axes = reduced_axes(max);
  if (!grouped.producer().is(op::reshape) || !is_floating(grouped.dtype()) || axes.size() != 1 ||
      axes[0] == 0) {
    return {};
  }
  const Dim& groups = grouped.dim(axes[0]);
  if (!groups.is_constant() || groups.value() < 2 || groups.value() > most_groups) return {};
  const Var x = grouped.producer().input();
  const std::int64_t axis = axes[0] - 1;
  if (x.shape() != with_extent(reduced_shape(max, false), axis, grouped.dim(axis) * groups))
    return {};
  return {reshape(sharing_maxout(x, groups.value(), axis), max.output().shape())};
}

Results recognize_sliced_maxout(const Node& maximum) {
  const Node a = maximum.input(0).producer();
  const Node b = maximum.input(1).producer();
  if (!a.is(op::slice) || !b.is(op::slice) || a.input() != b.input() ||
      !is_floating(a.input().dtype()))
    return {};
  const Var x = a.input();
  const std::vector<AxisSlice> first = axis_slices(a, x.shape());
  const std::vector<AxisSlice> second = axis_slices(b, x.shape());
  std::optional<std::int64_t> paired;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const AxisSlice& p = first[axis];
    const AxisSlice& q = second[axis];
    if (!p.count || p.count != q.count || p.step != q.step) return {};
    if (p.step == 1 && *p.count == x.dim(axis)) continue;
    const bool alternate = (p.first == 0 && q.first == 1) || (p.first == 1 && q.first == 0);
    if (paired || p.step != 2 || !alternate || *p.count * 2 != x.dim(axis)) return {};
    paired = axis;
  }
  return paired ? Results{sharing_maxout(x, 2, *paired)} : Results();
}

}  // namespace pullback::ops
