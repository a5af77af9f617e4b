#include "passes/simplify/strided_view.hpp"

#include <algorithm>
#include <utility>

#include "graph/data.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback::ops {
namespace {

using Traced = std::optional<StridedView>;

bool can_be_viewed(Var x) { return is_concrete(x.shape()) && element_count(x.shape()) != 0; }

// Deals the loops out to the new axes, and splits those that straddle two.
Traced reshaped_view(StridedView view, const Ints& shape) {
  Strides loops = merged(loops_of(view, view.axes.size()));
  view.axes.assign(shape.size(), {});
  auto next = loops.begin();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (std::int64_t left = shape[axis]; left > 1;) {
      const std::int64_t taken = std::min(left, next->extent);
      if (left % taken != 0 || next->extent % taken != 0) return {};
      left /= taken;
      next->extent /= taken;
      view.axes[axis].push_back({taken, next->stride * next->extent});
      if (next->extent == 1) ++next;
    }
  }
  return view;
}

Traced sliced_view(StridedView view, const Node& op) {
  const std::vector<AxisSlice> slices = axis_slices(op, op.input().shape());
  for (std::size_t axis = 0; axis < slices.size(); ++axis) {
    const auto& [first, count, step] = slices[axis];
    Strides& loops = view.axes[axis];
    if (!count || !first.is_constant() || step < 0) return {};
    if (count == op.input().shape()[axis]) continue;
    if (loops.size() != 1) return {};
    view.offset += first.value() * loops[0].stride;
    loops = count == Dim(1) ? Strides() : Strides{{count->value(), loops[0].stride * step}};
  }
  return view;
}

// If the second part continues the first along the axis.
Traced joined_view(StridedView first, StridedView second, std::int64_t axis) {
  const Strides before = std::exchange(first.axes[axis], {});
  const Strides after = std::exchange(second.axes[axis], {});
  if (first.base != second.base || first.axes != second.axes) return {};
  const std::int64_t distance = second.offset - first.offset;
  if (before.size() > 1 || after.size() > 1 || distance <= 0) return {};
  const Stride head = before.empty() ? Stride{1, distance} : before[0];
  const Stride tail = after.empty() ? Stride{1, head.stride} : after[0];
  if (tail.stride != head.stride || distance != head.extent * head.stride) return {};
  first.axes[axis] = {{head.extent + tail.extent, head.stride}};
  return first;
}

class ViewTracer {
 public:
  StridedView operator()(Var x) {
    Traced traced = --budget_ > 0 ? through(x.producer()) : Traced();
    return traced ? *std::move(traced) : dense_view_of(x);
  }

 private:
  Traced through(const Node& op) {
    if (!op || op.inputs().empty() || !op.input().exists() || !can_be_viewed(op.input())) return {};
    if (op.is(op::reshape)) return reshaped_view((*this)(op.input()), output_shape(op));
    if (op.is(op::broadcast_to)) return broadcast_view_to((*this)(op.input()), output_shape(op));
    if (op.is(op::slice)) return sliced_view((*this)(op.input()), op);
    if (op.is(op::concat)) return through_concat(op);
    const std::optional<Ints> perm = permutation_of(op.output());
    if (!perm) return {};
    StridedView view = (*this)(op.input());
    view.axes = permuted(view.axes, *perm);
    return view;
  }

  Traced through_concat(const Node& op) {
    Traced view = (*this)(op.input());
    for (const Var part : op.inputs().subspan(1)) {
      if (!view || !can_be_viewed(part)) return {};
      view = joined_view(*std::move(view), (*this)(part), op.axis());
    }
    return view;
  }

  static Ints output_shape(const Node& op) { return to_ints(op.output().shape()); }

  // The nodes to look through, which bounds the cost on any graph.
  int budget_ = 64;
};

}  // namespace

StridedView dense_view_of(Var x) {
  StridedView view{x, 0, std::vector<Strides>(x.rank())};
  for (std::int64_t axis = x.rank() - 1, stride = 1; axis >= 0; --axis) {
    const std::int64_t extent = x.dim(axis).value();
    if (extent > 1) view.axes[axis] = {{extent, stride}};
    stride *= extent;
  }
  return view;
}

StridedView trace_view(Var x) { return ViewTracer()(x); }

StridedView broadcast_view_to(StridedView view, const Ints& shape) {
  view.axes.insert(view.axes.begin(), shape.size() - view.axes.size(), Strides());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (view.axes[axis].empty() && shape[axis] > 1) view.axes[axis] = {{shape[axis], 0}};
  }
  return view;
}

Strides merged(const Strides& loops) {
  Strides result;
  for (const Stride& loop : loops) {
    if (!result.empty() && result.back().stride == loop.extent * loop.stride) {
      result.back() = {result.back().extent * loop.extent, loop.stride};
    } else {
      result.push_back(loop);
    }
  }
  return result;
}

Strides loops_of(const StridedView& view, std::size_t axes) {
  Strides loops;
  for (const Strides& axis : std::span(view.axes).first(axes))
    loops.insert(loops.end(), axis.begin(), axis.end());
  return loops;
}

Results undo_moves(const Rewrite& op) {
  const Var x = op.output();
  if (!can_be_viewed(x)) return {};
  const StridedView view = trace_view(x);
  const Strides whole = {{element_count(view.base.shape()).value(), 1}};
  const bool is_whole = view.base != x && merged(loops_of(view, view.axes.size())) == whole;
  return is_whole ? Results{reshape(view.base, x.shape())} : Results();
}

// It waits for lowering, since the patterns look for permutes as they were written.
Results merge_permutes_across_reshape(const Rewrite& op) {
  const Node view = op.input().producer();
  if (Access::data(op.graph()).planning.purpose == detail::Purpose::model ||
      !view.is(op::reshape) || !permutation_of(view.input()) || !can_be_viewed(op.output()))
    return {};
  const StridedView traced = trace_view(op.output());
  const Strides loops = merged(loops_of(traced, traced.axes.size()));
  Ints order = all_axes(std::ssize(loops));
  std::ranges::sort(order, std::greater(), [&](std::int64_t loop) { return loops[loop].stride; });
  const Strides in_memory = permuted(loops, order);
  const Strides whole = {{element_count(traced.base.shape()).value(), 1}};
  if (traced.base == op.input() || traced.base == op.output() || merged(in_memory) != whole)
    return {};
  Shape extents;
  for (const Stride& loop : in_memory) extents.emplace_back(loop.extent);
  return {reshape(permute(reshape(traced.base, extents), inverse(order)), op.output().shape())};
}

}  // namespace pullback::ops
