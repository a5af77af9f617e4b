#include "ops/conv/shared/patches.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var combine_patches(Var patches, const Shape& size, const PatchOptions& options) {
  return apply_op("combine_patches", {patches},
                  ops::window_attrs(options, {{"size", size}, {"kernel", options.kernel}}));
}

namespace ops::combine_patches_op {
namespace {

Results expand(const Node& op) {
  const SpatialShape patches = split_spatial(op);
  const bool flat = patches.size.size() == 1 && op.dims("size").size() > 1;
  const Shape size = per_spatial_axis(op.dims("size"), "size",
                                      flat ? op.dims("size").size() : patches.size.size(), 0);
  const Sliding window = slide_window(op, size, op.dims("kernel"));
  const Dim taps = element_count(each_axis(window, &SlidingAxis::kernel));
  const Shape windows = each_axis(window, &SlidingAxis::output);
  if (differ(patches.channels % taps, 0) ||
      differ(patches.size, flat ? Shape{element_count(windows)} : windows)) {
    fail(
        "images of size {} have {} patches, with a multiple of {} channels in layout {}, but "
        "patches is {}.",
        size, windows, taps, op.text("layout"), op.input());
  }
  const Shape shape = taps_shape(op, patches.batch, patches.channels / taps, window);
  return {scatter_taps(op, reshape(op.input(), shape), window)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({1, 8, 2, 2})}, {{"size", Ints{3, 4}}, {"kernel", 2}, {"strides", Ints{1, 2}}}},
      {{make.floats({1, 4, 6})}, {{"size", Ints{3, 4}}, {"kernel", 2}}},
      {{make.floats({2, 4, 4})},
       {{"size", 4}, {"kernel", 2}, {"dilations", 2}, {"pads", 1}, {"layout", "NHWC"}}},
      {{make.floats({0, 2, 2})}, {{"size", 3}, {"kernel", 2}}},
      {{make.floats({1, 3, 2})}, {{"size", 3}, {"kernel", 2}}, "a multiple of 2 channels"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "combine_patches",
      .summary = "col2im, the transpose of extract_patches: patches added up into images.",
      .inputs = {{"patches"}},
      .domain = Domain::numeric,
      .attrs = window_schema({{"size", AttrType::dims}, {"kernel", AttrType::dims}}, 1),
      .axes = {Carried::first},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::combine_patches_op
}  // namespace pullback
