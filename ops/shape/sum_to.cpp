#include "ops/kit/mapped_axes.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var sum_to(Var x, const Shape& shape) { return apply_op("sum_to", {x}, {{"shape", shape}}); }

namespace ops::sum_to_op {
namespace {

Types infer(const Inference& op) {
  const Shape& shape = op.dims("shape");
  if (!may_broadcast_to(shape, op.input().shape())) {
    fail("cannot sum {} to {}, which does not broadcast to it.", op.input(), shape);
  }
  return {{op.input().dtype(), shape}};
}

Gradients vjp(const Backward& op) { return {broadcast_to(op.grad(), op.input().shape())}; }

// Which axes to sum is open for as long as a symbol may turn out to be 1.
Results resolve(const Node& op) {
  const Var x = op.input();
  const Shape& shape = op.dims("shape");
  const std::int64_t added = x.rank() - std::ssize(shape);
  Ints axes = all_axes(added);
  for (std::int64_t axis = added; axis < x.rank(); ++axis) {
    const Dim& extent = shape[axis - added];
    if (extent == x.dim(axis) || differ(extent, 1)) continue;
    if (extent != 1) return {};
    axes.push_back(axis);
  }
  return {reshape(axes.empty() ? x : sum(x, {axes}), shape)};
}

Results vmap(const Batching& op) {
  if (const Results resolved = resolve(op); !resolved.empty()) return op.map(resolved);
  Shape kept = op.dims("shape");
  kept.insert(kept.begin(), op.input().rank() - std::ssize(kept), 1);
  return {reshape(sum_to(op.examples(), stack_shape(op, kept)), stack_shape(op, op.dims("shape")))};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5})}, {{"shape", Ints{3, 1}}}},
      {{make.floats({3})}, {{"shape", Ints{}}}},
      {{make.floats({0, 2})}, {{"shape", Ints{1, 2}}}},
      {{make.floats({2, 3})}, {{"shape", Ints{2}}}, "cannot sum"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "sum_to",
      .summary = "x summed over the axes along which `shape` would be broadcast to it.",
      .inputs = {{"x"}},
      .domain = Domain::numeric,
      .attrs = {{"shape", AttrType::dims}},
      .traits = {.routing = true},
      .infer = infer,
      .vjp = vjp,
      .vmap = vmap,
      .simplify = resolve,
      .lower = resolve,
      .samples = samples,
  };
}

}  // namespace ops::sum_to_op
}  // namespace pullback
