#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "ops/math/shared/division.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var center_crop(Var x, const SizeOptions& options) {
  return apply_op("center_crop", {x}, {{"size", options.size}, {"layout", options.layout}});
}

namespace ops::center_crop_op {
namespace {

Results expand(const Node& op) {
  const SpatialShape x = split_spatial(op);
  const Shape size = size_attr(op);
  Shape pads(2 * size.size());
  for (std::size_t i = 0; i < size.size(); ++i) {
    const Dim growth = size[i] - x.size[i];
    pads[i] = truncated_quotient(growth, 2);
    pads[size.size() + i] = growth - pads[i];
  }
  return {pad(op.input(), pads, {.axes = spatial_axes(op)})};
}

Samples samples(Sampler& make) {
  const Tensor x = make.floats({1, 2, 5, 3});
  return {
      {{x}, {{"size", Ints{2, 6}}}},
      {{x}, {{"size", 1}, {"layout", "NHWC"}}},
      {{make.floats({0, 2, 3})}, {{"size", 2}}},
      {{x}, {{"size", -1}}, "at least 0"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "center_crop",
      .summary = "The middle of each image, with zeros around it where it is too small.",
      .inputs = {{"x"}},
      .attrs = size_schema(),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::center_crop_op
}  // namespace pullback
