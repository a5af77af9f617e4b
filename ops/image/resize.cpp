#include "ops/image/shared/resizing.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var resize(Var x, const ResizeOptions& options) {
  return apply_op("resize", {x},
                  {{"size", options.size},
                   {"scales", options.scales},
                   {"mode", options.mode},
                   {"coordinates", options.coordinates},
                   {"nearest_mode", options.nearest_mode},
                   {"antialias", options.antialias},
                   {"cubic_coefficient", options.cubic_coefficient},
                   {"exclude_outside", options.exclude_outside},
                   {"fit", options.fit},
                   {"roi", options.roi},
                   {"extrapolation_value", options.extrapolation_value},
                   {"axes", options.axes.list},
                   {"layout", options.layout}});
}

namespace ops::resize_op {
namespace {

Types infer(const Inference& op) {
  Type result = like(op.input());
  if (const std::optional<Shape> shape = resized_shape(op, result.shape))
    return {{result.dtype, *shape}};
  for (const std::int64_t axis : resized_axes(op)) result.shape[axis] = op.fresh_dim();
  return {result};
}

Gradients vjp(const Backward& op) {
  return {apply_with_resize_settings(op, "resize_backward", op.grad(),
                                     {{"shape", op.input().shape()}})};
}

Kernel kernel(Binding& op) {
  const Var x = op.input();
  return with_scratch(
      op, kernels::resample_kernel(x.dtype(), op.input_shape(), resize_maps(op, x.shape()),
                                   op.number("extrapolation_value")));
}

// The kernel only copies integers.
Results lower(const Node& op) {
  const Var x = op.input();
  if (!is_integer(x.dtype()) || op.choice<Interpolation>("mode") == Interpolation::nearest)
    return {};
  return {cast(round(apply_with_resize_settings(op, "resize", cast(x, float64), {})), x.dtype())};
}

Samples samples(Sampler& make) {
  const Tensor x = make.floats({1, 2, 3});
  Samples samples = {
      {{make.integers({1, 2, 3}, -9, 9)}, {{"size", 5}}},
      {{make.integers({1, 2, 3}, 0, 255, uint8)}, {{"size", 5}, {"mode", "cubic"}}},
      {{x}, {}, "give either size or scales"},
      {{x}, {{"size", 2}, {"scales", 2}}, "give either size or scales"},
      {{x}, {{"scales", 0}}, "must be positive"},
      {{x}, {{"size", Ints{2, 2}}}, "size has 2 entries"},
      {{x}, {{"size", 2}, {"roi", Ints{0, 1}}}, "Give both or neither"},
      {{make.floats({1, 2, 0})}, {{"size", 2}}, "no pixels to resize"},
  };
  for (const ResizeExample& example : resize_examples())
    samples.push_back(example.sample(make.floats(example.x)));
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "resize",
      .summary = "x resampled to other extents, by the nearest pixel, by area or by a filter.",
      .inputs = resize_inputs("x"),
      .domain = Domain::numeric,
      .attrs = resize_schema(),
      .axes = {Carried::unnamed, {"axes"}},
      .infer = infer,
      .vjp = vjp,
      .vmap = map_resizing,
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::resize_op
}  // namespace pullback
