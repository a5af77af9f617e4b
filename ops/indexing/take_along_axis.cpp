#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var take_along_axis(Var x, Var indices, Axis axis) {
  return apply_op("take_along_axis", {x, indices}, {{"axis", axis.index}});
}

namespace ops::take_along_axis_op {
namespace {

Types infer(const Inference& op) {
  return {{op.input().dtype(), picked_shape(op, Picking::elements)}};
}

// The shape of x once it is broadcast against the indices.
Shape source_shape(const Node& op) {
  return with_extent(op.output().shape(), op.axis(), op.input().dim(op.axis()));
}

Gradients vjp(const Backward& op) {
  return {scatter_along_axis(full(op.graph(), op.input().dtype(), source_shape(op), 0), op.input(1),
                             op.grad(), {op.axis(), ScatterReduction::add})};
}

Results lower(const Node& op) {
  const Var x = op.input();
  const Var indices = op.input(1);
  if (x.shape() != source_shape(op))
    return reapply(op, {broadcast_to(x, source_shape(op)), indices});
  if (indices.shape() == op.output().shape()) return {};
  return reapply(op, {x, broadcast_to(indices, op.output().shape())});
}

Kernel kernel(Binding& op) {
  return kernels::gather(picked_places(op, Picking::elements), size_of(op.input().dtype()));
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 4}), make.integers({3, 5}, -4, 3)}},
      {{make.floats({2, 3, 2}), make.integers({2, 4, 2}, -3, 2)}, {{"axis", 1}}},
      {{make.floats({3, 1, 2}), make.integers({2, 3, 1}, 0, 2, uint8)}, {{"axis", 0}}},
      {{make.floats({2, 3}), make.integers({2, 0}, 0, 2)}},
      {{make.floats({2, 3}), Sampler::list({0})}, {}, "needs the rank"},
      {{make.floats({2, 3}), make.integers({3, 1}, 0, 2)}, {}, "do not broadcast"},
      {{make.floats({3}), Sampler::list({-4})}, {}, "Use -3 to 2"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "take_along_axis",
      .summary = "One element of x for each index along an axis; the other axes broadcast.",
      .inputs = {{"x"}, {"indices", Role::index}},
      .attrs = {{"axis", AttrType::integer, -1}},
      .traits = {.halves = true, .routing = true},
      .axes = {Carried::unnamed, {"axis"}},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::take_along_axis_op
}  // namespace pullback
