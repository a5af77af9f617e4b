#include "kernels/movement/strided_copy.hpp"
#include "ops/kit/op.hpp"
#include "ops/shape/shared/dynamic_window.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var dynamic_slice(Var x, Var starts, const Shape& sizes, const Axes& axes) {
  return apply_op("dynamic_slice", {x, starts}, {{"sizes", sizes}, {"axes", axes.list}});
}

namespace ops::dynamic_slice_op {
namespace {

Ints sliced_axes(const Node& op) {
  return window_axes(op, op.input(1), std::ssize(op.dims("sizes")));
}

Types infer(const Inference& op) {
  const Shape& sizes = op.dims("sizes");
  const Ints axes = sliced_axes(op);
  if (sizes.size() != axes.size()) fail("sizes {} and axes {} must have one length.", sizes, axes);
  Shape window = op.input().shape();
  for (std::size_t i = 0; i < axes.size(); ++i) window[axes[i]] = sizes[i];
  require_window_fits(op.input(), window);
  return {{op.input().dtype(), window}};
}

Gradients vjp(const Backward& op) {
  return {dynamic_update_slice(zeros_like(op.input()), op.grad(), op.input(1), sliced_axes(op))};
}

Results vmap(const Batching& op) {
  const Var x = op.input();
  if (op.is_mapped(1)) {
    const Var positions = window_positions(x, op.input(1), op.output().shape(), sliced_axes(op));
    return op.map({gather(reshape(x, {element_count(x.shape())}), positions)});
  }
  return op.has("axes") ? Results() : op.map(reapply(op, op.inputs(), {{"axes", sliced_axes(op)}}));
}

Kernel kernel(Binding& op) {
  const Ints window = op.output_shape();
  return [offset = window_offset(op.input(), window, sliced_axes(op)),
          copy = kernels::strided_copy(window, kernels::dense_view(op.input_shape()),
                                       kernels::dense_view(window),
                                       size_of(op.input().dtype()))](const Buffers& buffers) {
    copy(buffers.input<std::byte>() + offset(buffers.input<std::int64_t>(1)), buffers.outputs[0]);
  };
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({4, 5}), Sampler::list({1, -3})}, {{"sizes", Ints{3, 2}}}},
      {{make.floats({2, 5, 2}), Tensor::scalar(2)}, {{"sizes", 3}, {"axes", 1}}},
      {{make.floats({3}), Sampler::list({3})}, {{"sizes", 0}}},
      {{make.floats({3}), Sampler::list({2})}, {{"sizes", 2}}, "Start at 0 to 1"},
      {{make.floats({3}), Sampler::list({0})}, {{"sizes", 4}}, "does not fit"},
      {{make.floats({3}), Sampler::list({0, 0})}, {{"sizes", 1}}, "one entry for each"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "dynamic_slice",
      .summary = "A window of fixed sizes, at a place that is computed.",
      .inputs = {{"x"}, {"starts", Role::index}},
      .attrs = {{"sizes", AttrType::dims}, {"axes", AttrType::integers, Attr()}},
      .traits = {.halves = true, .routing = true},
      .axes = {.carried = Carried::unnamed, .named = {"axes"}, .shared = {1}},
      .infer = infer,
      .vjp = vjp,
      .vmap = vmap,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::dynamic_slice_op
}  // namespace pullback
