#include "kernels/movement/strided_copy.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/shape/shared/dynamic_window.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var dynamic_update_slice(Var x, Var update, Var starts, const Axes& axes) {
  return apply_op("dynamic_update_slice", {x, update, starts}, {{"axes", axes.list}});
}

namespace ops::dynamic_update_slice_op {
namespace {

Ints updated_axes(const Node& op) {
  const Var starts = op.input(2);
  return window_axes(op, starts, op.has("axes") ? 0 : element_count(starts.shape()).value());
}

Types infer(const Inference& op) {
  const Var x = op.input();
  const Var update = op.input(1);
  if (update.rank() != x.rank()) fail("update is {}, but needs the rank of {}.", update, x);
  Shape window = x.shape();
  for (const std::int64_t axis : updated_axes(op)) window[axis] = update.dim(axis);
  require_shape(update, "update", window);
  require_window_fits(x, window);
  return {like(x)};
}

Gradients vjp(const Backward& op) {
  const Var update = op.input(1);
  const Ints axes = updated_axes(op);
  return {dynamic_update_slice(op.grad(), zeros_like(update), op.input(2), axes),
          dynamic_slice(op.grad(), op.input(2), permuted(update.shape(), axes), axes)};
}

Results vmap(const Batching& op) {
  const Var x = op.input();
  const Var update = op.input(1);
  if (op.is_mapped(2)) {
    const Var positions = window_positions(x, op.input(2), update.shape(), updated_axes(op));
    const Var elements = scatter(reshape(x, {element_count(x.shape())}), positions, update);
    return op.map({reshape(elements, x.shape())});
  }
  return op.has("axes") ? Results()
                        : op.map(reapply(op, op.inputs(), {{"axes", updated_axes(op)}}));
}

Kernel kernel(Binding& op) {
  const Ints shape = op.input_shape();
  const Ints window = op.input_shape(1);
  const kernels::View whole = kernels::dense_view(shape);
  const std::size_t size = size_of(op.input().dtype());
  return [offset = window_offset(op.input(), window, updated_axes(op)),
          copy_x = kernels::strided_copy(shape, whole, whole, size),
          copy_update = kernels::strided_copy(window, kernels::dense_view(window), whole, size)](
             const Buffers& buffers) {
    std::byte* target = buffers.output<std::byte>() + offset(buffers.input<std::int64_t>(2));
    if (buffers.inputs[0] != buffers.outputs[0]) copy_x(buffers.inputs[0], buffers.outputs[0]);
    copy_update(buffers.inputs[1], target);
  };
}

Samples samples(Sampler& make) {
  return {
      {.inputs = {make.floats({4, 5}), make.floats({3, 2}), Sampler::list({1, -3})},
       .concrete = {2}},
      {{make.floats({2, 5, 2}), make.floats({2, 1, 2}), Sampler::list({4})}, {{"axes", -2}}},
      {{make.floats({3}), make.floats({0}), Tensor::scalar(3)}},
      {{make.floats({3}), make.floats({2}), Tensor::scalar(-1)}, {}, "leaves axis 0"},
      {{make.floats({3, 2}), make.floats({1, 1}), Tensor::scalar(0)}, {}, "must have shape [1, 2]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "dynamic_update_slice",
      .summary = "x with a window, at a place that is computed, replaced by the update.",
      .inputs = {{"x"}, {"update"}, {"starts", Role::index}},
      .attrs = {{"axes", AttrType::integers, Attr()}},
      .traits = {.in_place = 0, .halves = true, .routing = true},
      .axes = {.carried = Carried::unnamed, .named = {"axes"}, .shared = {2}},
      .infer = infer,
      .vjp = vjp,
      .vmap = vmap,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::dynamic_update_slice_op
}  // namespace pullback
