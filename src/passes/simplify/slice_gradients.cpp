#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback::ops {
namespace {

// dy, placed from `first` on along one axis of a tensor of zeros.
struct PlacedGradient {
  Var dy;
  std::int64_t axis;
  Dim first;

  Dim end() const { return first + dy.dim(axis); }
};

std::optional<PlacedGradient> as_placed_gradient(Var x) {
  const Node op = x.producer();
  if (!op.is(op::slice_backward) || op.inputs().size() > 1) return {};
  std::optional<PlacedGradient> placed;
  const std::vector<AxisSlice> slices = axis_slices(op, x.shape());
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (slices[axis].step != 1) return {};
    if (op.input().dim(axis) == x.dim(axis)) continue;
    if (placed) return {};
    placed = {op.input(), axis, slices[axis].first};
  }
  return placed;
}

}  // namespace

Results join_slice_gradients(const Rewrite& op) {
  std::optional<PlacedGradient> a = as_placed_gradient(op.input(0));
  std::optional<PlacedGradient> b = a ? as_placed_gradient(op.input(1)) : a;
  const Shape& shape = op.output().shape();
  if (!b || a->axis != b->axis || op.input(0).shape() != op.input(1).shape() || !is_concrete(shape))
    return {};
  if (b->end() == a->first) std::swap(a, b);
  if (a->end() != b->first) return {};
  const Var joined = concat({a->dy, b->dy}, a->axis);
  if (joined.shape() == shape) return {joined};
  return {apply_op("slice_backward", {joined},
                   {{"shape", shape},
                    {"starts", Shape{a->first}},
                    {"ends", Shape{b->end()}},
                    {"axes", Ints{a->axis}}})};
}

}  // namespace pullback::ops
