#include "ops/image/shared/boxes.hpp"
#include "ops/image/shared/interpolation.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"

namespace pullback {

Var crop_and_resize(Var x, Var boxes, Var image_indices, const CropAndResizeOptions& options) {
  return apply_op("crop_and_resize", {x, boxes, image_indices},
                  {{"size", options.size},
                   {"mode", options.mode},
                   {"extrapolation_value", options.extrapolation_value},
                   {"layout", options.layout}});
}

namespace ops::crop_and_resize_op {
namespace {

Results expand(const Node& op) {
  const Var images = images_of_boxes(op);
  const Shape size = size_attr(op);
  const auto mode = op.choice<Interpolation>("mode");
  std::vector<AxisTaps> taps;
  std::vector<Var> inside;
  for (const std::int64_t axis : {0, 1}) {
    const Dim extent = split_spatial(op).size[axis];
    const Var start = box_coordinate(op, axis);
    const Var steps = (pixel_centers(op.graph(), size[axis], true, start.dtype()) + 1) / 2;
    const Var last = from_dim(op.graph(), extent - 1, start.dtype());
    const Var position =
        last * lerp(start, box_coordinate(op, axis + 2), unsqueeze(steps, 1 - axis));
    inside.push_back((position >= 0) & (position <= last));
    // Ties go up, not to the even pixel.
    const Var read = mode == Interpolation::nearest ? floor(position + 0.5) : position;
    taps.push_back(interpolation_taps(read, extent, mode, GridPadding::border));
  }
  const Var crops = where(unsqueeze(inside[0] & inside[1], -1), interpolate(op, images, taps),
                          op.number("extrapolation_value"));
  return {from_channels_last(op, crops)};
}

Samples samples(Sampler& make) {
  return box_samples(make, -0.2, 1.2,
                     {{{"size", Ints{2, 3}}, {"extrapolation_value", 5}},
                      {{"size", Ints{1, 2}}, {"mode", "nearest"}, {"layout", "NHWC"}}});
}

}  // namespace

OpDef define() {
  return {
      .name = "crop_and_resize",
      .summary = "Boxes (y1, x1, y2, x2) of images, each resampled to one size.",
      .inputs = {{"x"}, {"boxes"}, {"image_indices", Role::index}},
      .domain = Domain::floating,
      .attrs = size_schema({interpolation_attr(), {"extrapolation_value", AttrType::number, 0}}),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::crop_and_resize_op
}  // namespace pullback
