#include "ops/image/shared/interpolation.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var grid_sample(Var x, Var grid, const GridSampleOptions& options) {
  return apply_op("grid_sample", {x, grid},
                  {{"mode", options.mode},
                   {"padding_mode", options.padding_mode},
                   {"align_corners", options.align_corners},
                   {"layout", options.layout}});
}

namespace ops::grid_sample_op {
namespace {

Results expand(const Node& op) {
  const SpatialShape x = split_spatial(op);
  const Var grid = at_least_float32(op.input(1));
  const std::int64_t axes = std::ssize(x.size);
  if (grid.rank() != axes + 2 || differ(grid.dim(0), x.batch) || differ(grid.dim(-1), axes)) {
    fail("x is {}, so the grid must be [{}, {} spatial extents, {}], not {}.", op.input(0), x.batch,
         axes, axes, op.input(1));
  }
  const bool align_corners = op.flag("align_corners");
  std::vector<AxisTaps> taps;
  for (const Dim& extent : x.size) {
    const Var unit = squeeze(narrow(grid, -1, axes - 1 - std::ssize(taps), 1), -1);
    const Var length = from_dim(op.graph(), extent, grid.dtype());
    const Var position = (align_corners ? (unit + 1) * (length - 1) : (unit + 1) * length - 1) / 2;
    taps.push_back(interpolation_taps(position, extent, op.choice<Interpolation>("mode"),
                                      op.choice<GridPadding>("padding_mode"), align_corners));
  }
  return {from_channels_last(op, interpolate(op, range(op.graph(), x.batch), taps))};
}

Samples samples(Sampler& make) {
  const Tensor x = make.floats({2, 2, 3, 2});
  const Tensor grid = make.floats({2, 1, 3, 2}, -1.5, 1.5);
  return {
      {{x, grid}},
      {{x, grid}, {{"mode", "nearest"}, {"padding_mode", "border"}, {"layout", "NHWC"}}},
      {{make.floats({1, 2, 4}), make.floats({1, 5, 1})},
       {{"mode", "cubic"}, {"padding_mode", "reflection"}, {"align_corners", true}}},
      {{make.floats({1, 1, 2, 1, 3}), make.floats({1, 1, 2, 1, 3})},
       {{"padding_mode", "reflection"}}},
      {{make.floats({0, 2, 3}), make.floats({0, 2, 1})}},
      {{x, make.floats({2, 1, 3, 3})}, {}, "the grid must be [2, 2 spatial extents, 2]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "grid_sample",
      .summary = "x, interpolated at the points of a grid with coordinates from -1 to 1.",
      .inputs = {{"x"}, {"grid"}},
      .domain = Domain::floating,
      .attrs = {interpolation_attr(),
                {"padding_mode", AttrType::text, "zeros", {"zeros", "border", "reflection"}},
                {"align_corners", AttrType::flag, false},
                layout_attr()},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::grid_sample_op
}  // namespace pullback
