#include "ops/image/shared/interpolation.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/kit/spatial.hpp"

namespace pullback {

Var affine_grid(Var theta, const AffineGridOptions& options) {
  return apply_op("affine_grid", {theta},
                  {{"size", options.size}, {"align_corners", options.align_corners}});
}

namespace ops::affine_grid_op {
namespace {

Results expand(const Node& op) {
  const Var theta = at_least_float32(op.input());
  const Shape given = setting_extents(op, "size");
  const Shape size = per_spatial_axis(given, "size", given.size(), 0);
  const std::int64_t axes = std::ssize(size);
  require_min_rank(theta, "theta", 3);
  require_shape(op.input(), "theta", {theta.dim(0), axes, axes + 1});

  const Shape unit(axes + 2, 1);
  const Shape per_image = with_extent(with_extent(unit, 0, theta.dim(0)), axes + 1, axes);
  const auto column = [&](std::int64_t j) { return reshape(narrow(theta, 2, j, 1), per_image); };
  Var grid = column(axes);
  for (std::int64_t i = 0; i < axes; ++i) {
    const Var centers = pixel_centers(op.graph(), size[i], op.flag("align_corners"), theta.dtype());
    grid = grid + column(axes - 1 - i) * reshape(centers, with_extent(unit, i + 1, size[i]));
  }
  return {cast(grid, op.input().dtype())};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 2, 3})}, {{"size", Ints{2, 3}}}},
      {{make.floats({1, 3, 4}), Sampler::list({2, 1, 3})}, {{"align_corners", true}}},
      {{make.floats({0, 2, 3})}, {{"size", Ints{2, 3}}}},
      {{make.floats({1, 3, 3})}, {{"size", Ints{2, 3}}}, "must have shape [1, 2, 3]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "affine_grid",
      .summary = "The grid for grid_sample that applies an affine map to each image.",
      .inputs = {{"theta"}, {"size", Role::setting, Arity::optional}},
      .domain = Domain::floating,
      .attrs = {{"size", AttrType::dims, Attr()}, {"align_corners", AttrType::flag, false}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::affine_grid_op
}  // namespace pullback
