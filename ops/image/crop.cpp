#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var crop(Var x, const CropOptions& options) {
  return apply_op(
      "crop", {x},
      {{"offsets", options.offsets}, {"size", options.size}, {"layout", options.layout}});
}

namespace ops::crop_op {
namespace {

Results expand(const Node& op) {
  const Shape size = size_attr(op);
  const Shape offsets = per_spatial_axis(op.dims("offsets"), "offsets", size.size(), 0);
  const Ints axes = spatial_axes(op);
  Var x = op.input();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (is_less(x.dim(axes[i]), offsets[i] + size[i]) == Truth::yes) {
      fail("a box of size {} at {} leaves images of size {}.", size, offsets,
           split_spatial(op).size);
    }
    x = narrow(x, axes[i], offsets[i], size[i]);
  }
  return {x};
}

Samples samples(Sampler& make) {
  const Tensor x = make.floats({2, 3, 4, 3});
  return {
      {{x}, {{"offsets", Ints{1, 0}}, {"size", Ints{3, 2}}}},
      {{x}, {{"offsets", 1}, {"size", 2}, {"layout", "NHWC"}}},
      {{x}, {{"size", 0}}},
      {{x}, {{"offsets", 1}, {"size", 3}}, "leaves images of size [4, 3]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "crop",
      .summary = "A box of each image.",
      .inputs = {{"x"}},
      .attrs = size_schema({{"offsets", AttrType::dims, 0}}),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::crop_op
}  // namespace pullback
