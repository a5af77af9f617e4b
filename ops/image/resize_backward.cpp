#include "ops/image/shared/resizing.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::resize_backward_op {
namespace {

Types infer(const Inference& op) {
  const Var dy = op.input();
  const Shape& shape = op.dims("shape");
  if (std::ssize(shape) != dy.rank()) fail("shape = {} must have the rank of dy, {}.", shape, dy);
  if (const std::optional<Shape> resized = resized_shape(op, shape))
    require_shape(dy, "dy", *resized);
  return {{dy.dtype(), shape}};
}

// The transpose of a transpose: resize, less its constant part.
Gradients vjp(const Backward& op) {
  return {apply_with_resize_settings(op, "resize", op.grad(), {{"extrapolation_value", 0}})};
}

Kernel kernel(Binding& op) {
  std::vector<kernels::Resampling> maps = resize_maps(op, op.dims("shape"));
  for (kernels::Resampling& map : maps) map = kernels::transposed(map);
  return with_scratch(
      op, kernels::resample_kernel(op.input().dtype(), op.input_shape(), std::move(maps), 0));
}

Samples samples(Sampler& make) {
  Samples samples = {
      {{make.floats({1, 2, 3})},
       {{"shape", Ints{1, 2, 3}}, {"scales", 2}},
       "must have shape [1, 2, 6]"},
  };
  for (ResizeExample& example : resize_examples()) {
    example.attrs.emplace_back("shape", example.x);
    samples.push_back(example.sample(make.floats(example.y)));
  }
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "resize_backward",
      .summary = "The gradient of resize for an x of that shape.",
      .inputs = resize_inputs("dy"),
      .domain = Domain::floating,
      .attrs = resize_schema({{"shape", AttrType::dims}}),
      .axes = {.carried = Carried::unnamed, .named = {"axes"}, .shape = "shape"},
      .infer = infer,
      .vjp = vjp,
      .vmap = map_resizing,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::resize_backward_op
}  // namespace pullback
