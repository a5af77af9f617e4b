#include "ops/reduce/shared/reduction.hpp"

#include <algorithm>
#include <numeric>

#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"

namespace pullback::ops {
namespace {

// The last run of reduced axes that no kept axis longer than 1 interrupts, as [begin, end).
std::pair<std::int64_t, std::int64_t> last_reduced_run(const Node& op) {
  const Ints axes = reduced_axes(op);
  const std::int64_t end = axes.empty() ? 0 : axes.back() + 1;
  std::int64_t begin = end;
  while (begin > 0 &&
         (std::ranges::binary_search(axes, begin - 1) || op.input().dim(begin - 1) == 1))
    --begin;
  return {begin, end};
}

// The kernel reduces one run of axes, so several runs take turns.
Results split_runs(const Node& op) {
  Ints axes = reduced_axes(op);
  const auto split = std::ranges::lower_bound(axes, last_reduced_run(op).first);
  if (split == axes.begin()) return {};
  const Var inner =
      reapply(op, {op.input()}, {{"axes", Ints(split, axes.end())}, {"keepdims", true}})[0];
  const Var outer =
      reapply(op, {inner}, {{"axes", Ints(axes.begin(), split)}, {"keepdims", true}})[0];
  return {reshape(outer, op.output().shape())};
}

// A list of extents that is reduced to one, such as a shape to its size, stays known.
std::optional<Shape> reduced_contents(const Type& x, kernels::Reduction kind) {
  using kernels::Reduction;
  if (!x.contents || (x.dtype != int64 && x.dtype != boolean)) return {};
  if (x.contents->empty())
    return kind == Reduction::sum || kind == Reduction::prod ? Shape{kind == Reduction::sum ? 0 : 1}
                                                             : std::optional<Shape>();
  const auto combine = [kind](const Dim& a, const Dim& b) {
    if (kind == Reduction::sum || kind == Reduction::prod)
      return kind == Reduction::sum ? a + b : a * b;
    return kind == Reduction::max ? max(a, b) : min(a, b);
  };
  try {
    return Shape{
        std::accumulate(x.contents->begin() + 1, x.contents->end(), x.contents->front(), combine)};
  } catch (const Error&) {
    return {};  // Dims refuse overflow; the kernel wraps.
  }
}

}  // namespace

std::vector<AttrSpec> reduction_schema(std::vector<AttrSpec> own) {
  own.insert(own.end(),
             {{"axes", AttrType::integers, Attr()}, {"keepdims", AttrType::flag, false}});
  return own;
}

Attrs reduction_attrs(const ReduceOptions& options) {
  return {{"axes", options.axes.list}, {"keepdims", bool(options.keepdims)}};
}

Ints reduced_axes(const Node& op) {
  if (!op.has("axes")) return all_axes(op.input().rank());
  Ints axes = normalize_axes(op.integers("axes"), op.input());
  std::ranges::sort(axes);
  return axes;
}

ReduceOptions reduction_options(const Node& op) { return {reduced_axes(op), op.flag("keepdims")}; }

Dim reduced_count(const Node& op) {
  return element_count(permuted(op.input().shape(), reduced_axes(op)));
}

Shape reduced_shape(const Node& op, bool keepdims) {
  const Ints axes = reduced_axes(op);
  Shape shape;
  for (std::int64_t axis = 0; axis < op.input().rank(); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) {
      shape.push_back(op.input().dim(axis));
    } else if (keepdims) {
      shape.emplace_back(1);
    }
  }
  return shape;
}

Var keep_dims(const Node& op, Var reduced) {
  return op.flag("keepdims") ? reduced : reshape(reduced, reduced_shape(op, true));
}

Gradients share_among_extremes(const Backward& op) {
  const Var x = op.input();
  // A NaN is the extreme of its group, yet equals nothing.
  const Var is_extreme = equal(x, keep_dims(op, op.output())) | not_equal(x, x);
  const Var count = sum(cast(is_extreme, x.dtype()), {reduced_axes(op), true});
  return {where(is_extreme, keep_dims(op, op.grad()) / count, 0)};
}

kernels::AroundAxis reduced_run(const Node& op) {
  const Shape& shape = op.input().shape();
  const auto [begin, end] = last_reduced_run(op);
  return {element_count(subshape(shape, 0, begin)).value(),
          element_count(subshape(shape, begin, end)).value(),
          element_count(subshape(shape, end, std::ssize(shape))).value()};
}

OpDef reduction(OpDef op, kernels::Reduction kind) {
  op.inputs = {{"x"}};
  op.attrs = reduction_schema();
  op.axes = {Carried::unnamed, {"axes"}};
  op.infer = [kind](const Inference& node) -> Types {
    Type type = {node.input().dtype(), reduced_shape(node, node.flag("keepdims"))};
    if (element_count(type.shape) == 1) type.contents = reduced_contents(node.input().type(), kind);
    return {type};
  };
  if (!op.kernel)
    op.kernel = [kind](Binding& node) {
      return with_scratch(node,
                          kernels::reduce_kernel(kind, node.input().dtype(), reduced_run(node)));
    };
  op.simplify = [](const Rewrite& node) {
    return reduced_count(node) == 1 ? Results{reshape(node.input(), node.output().shape())}
                                    : Results();
  };
  op.lower = split_runs;
  return op;
}

Samples reduction_samples(Sampler& make, double low, double high) {
  const auto x = [&](const Ints& shape) { return make.floats(shape, low, high); };
  return {
      {{x({3, 5})}},
      {{x({2, 3, 5})}, {{"axes", Ints{-1, 0}}}},
      {{x({2, 3, 2})}, {{"axes", 1}, {"keepdims", true}}},
      {{x({3})}, {{"axes", Ints{}}}},
      {{x({})}},
      {{x({0, 3})}, {{"axes", 1}}},
      {{x({2, 3})}, {{"axes", 2}}, "axis 2 is out of range"},
      {{x({2, 3})}, {{"axes", Ints{1, -1}}}, "twice"},
  };
}

Samples truth_samples(Sampler& make) {
  Samples samples = reduction_samples(make);
  samples.push_back({{make.bools({5, 2})}, {{"axes", 1}}});
  samples.push_back({{make.integers({2, 5}, 0, 1)}, {{"axes", 0}}});
  samples.push_back({{make.bools({3, 0})}, {{"axes", 1}}});
  return samples;
}

}  // namespace pullback::ops
