#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/shape/shared/slicing.hpp"

namespace pullback {

namespace ops::slice_backward_op {
namespace {

Types infer(const Inference& op) {
  const Var dy = op.input();
  const Shape& shape = op.dims("shape");
  if (dy.rank() != std::ssize(shape)) fail("dy is {}, but needs the rank of {}.", dy, shape);
  Shape expected;
  for (const AxisSlice& part : axis_slices(op, shape)) {
    expected.push_back(part.count.value_or(dy.shape()[expected.size()]));
  }
  require_shape(dy, "dy", expected);
  return {{dy.dtype(), shape}};
}

Gradients vjp(const Backward& op) { return {with_slice_settings("slice", op.grad(), op)}; }

Kernel kernel(Binding& op) {
  const DType dtype = op.input().dtype();
  const Ints part = op.input_shape();
  const Ints whole = op.output_shape();
  return [clear = fill_view(whole, kernels::dense_view(whole), Tensor(dtype, {})),
          copy = kernels::strided_copy(part, kernels::dense_view(part),
                                       slice_view(op, op.dims("shape")),
                                       size_of(dtype))](const Buffers& buffers) {
    clear(buffers.outputs[0]);
    copy(buffers.inputs[0], buffers.outputs[0]);
  };
}

Samples samples(Sampler& make) {
  const auto list = Sampler::list;
  return {
      {{make.floats({2, 3})},
       {{"shape", Ints{2, 7}}, {"starts", -1}, {"ends", -9}, {"axes", 1}, {"steps", -3}}},
      {{make.floats({2}), list({1}), list({3})}, {{"shape", 5}}},
      {{make.floats({0})}, {{"shape", 3}, {"starts", 2}, {"ends", 1}}},
      {{make.floats({3})}, {{"shape", 5}, {"starts", 0}, {"ends", 2}}, "must have shape [2]"},
  };
}

}  // namespace

OpDef define() {
  std::vector<AttrSpec> attrs = slice_schema();
  attrs.push_back({"shape", AttrType::dims});
  return {
      .name = "slice_backward",
      .summary = "Zeros of `shape`, with dy where slice reads.",
      .inputs = slice_inputs("dy"),
      .attrs = attrs,
      .traits = {.halves = true, .routing = true},
      .axes = {.carried = Carried::unnamed, .named = {"axes"}, .shape = "shape"},
      .infer = infer,
      .vjp = vjp,
      .vmap = map_slicing,
      .kernel = kernel,
      .simplify = inline_settings,
      .samples = samples,
  };
}

}  // namespace ops::slice_backward_op
}  // namespace pullback
