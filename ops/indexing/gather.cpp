#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/contents.hpp"
#include "ops/kit/mapped_axes.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var gather(Var x, Var indices, Axis axis) {
  return apply_op("gather", {x, indices}, {{"axis", axis.index}});
}

namespace ops::gather_op {
namespace {

std::optional<Shape> gathered_contents(const Node& op, const Shape& shape) {
  const std::optional<Shape> known = shaped_contents(op.input());
  const std::optional<Shape> given = shaped_contents(op.input(1));
  if (!known || !given || !may_have_contents(shape) || !is_concrete(*given)) return {};
  const auto [outer, extent, inner] = around_axis(op.input().shape(), op.axis());
  const Ints indices = to_ints(*given);
  kernels::check_indices(indices, extent);
  Shape contents;
  for (std::int64_t block = 0; block < outer; ++block) {
    for (const std::int64_t index : indices) {
      const auto row = known->begin() + (block * extent + (index + extent) % extent) * inner;
      contents.insert(contents.end(), row, row + inner);
    }
  }
  return contents;
}

Types infer(const Inference& op) {
  const Shape shape = picked_shape(op, Picking::slices);
  return {{op.input().dtype(), shape, gathered_contents(op, shape)}};
}

Gradients vjp(const Backward& op) {
  return {
      scatter(zeros_like(op.input()), op.input(1), op.grad(), {op.axis(), ScatterReduction::add})};
}

Results vmap(const Batching& op) {
  if (!op.is_mapped(1)) return {};
  const std::int64_t axis = op.axis();
  const Var picked =
      op.is_mapped(0) ? gather(join_examples(op.examples(), {axis}), joined_indices(op, true), axis)
                      : gather(op.input(), op.examples(1), axis);
  return {move_axes(picked, axis, 0)};
}

Kernel kernel(Binding& op) {
  return kernels::gather(picked_places(op, Picking::slices), size_of(op.input().dtype()));
}

// One fixed index makes a slice, which other ops can read where it lies.
Results simplify(const Rewrite& op) {
  const Var x = op.input();
  const std::optional<std::int64_t> index = fixed_index(op.input(1), x.dim(op.axis()));
  if (!index || !is_floating(x.dtype())) return {};
  return {reshape(slice(x, op.axis(), *index, *index + 1), op.output().shape())};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({4, 3}), Sampler::list({3, 0, -1, 1, 0})}},
      {{make.floats({2, 3, 2}), make.integers({2, 2}, -3, 2, int32)}, {{"axis", 1}}},
      {{make.floats({2, 5}), Tensor::scalar(-2)}, {{"axis", -1}}},
      {{make.integers({2, 3}, -9, 9), Sampler::list({2, -3})}, {{"axis", 1}}},
      {{make.floats({3, 2}), Sampler::list({})}},
      {{make.floats({3}), Sampler::list({0, 3})}, {}, "index 3 at position 1 is out of range"},
      {{make.floats({0, 2}), Sampler::list({0})}, {}, "an axis of extent 0"},
      {{make.floats({3}), make.floats({1})}, {}, "integer dtype"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "gather",
      .summary = "The slices of x at the indices along an axis.",
      .inputs = {{"x"}, {"indices", Role::index}},
      .attrs = {{"axis", AttrType::integer, 0}},
      .traits = {.halves = true, .routing = true},
      .axes = {.carried = Carried::unnamed, .named = {"axis"}, .shared = {1}},
      .infer = infer,
      .vjp = vjp,
      .vmap = vmap,
      .kernel = kernel,
      .simplify = simplify,
      .samples = samples,
  };
}

}  // namespace ops::gather_op
}  // namespace pullback
