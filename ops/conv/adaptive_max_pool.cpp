#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var adaptive_max_pool(Var x, const SizeOptions& options) {
  return apply_op("adaptive_max_pool", {x}, {{"size", options.size}, {"layout", options.layout}});
}

namespace ops::adaptive_max_pool_op {
namespace {

// The pixels of each of `count` windows, with the last repeated up to `length`.
Var window_pixels(Graph& graph, const Dim& extent, const Dim& count, const Dim& length) {
  const Var n = from_dim(graph, extent);
  const Var m = from_dim(graph, count);
  const Var i = unsqueeze(range(graph, count), 1);
  const Var pixels =
      minimum(floor_divide(i * n, m) + range(graph, length), floor_divide((i + 1) * n - 1, m));
  return reshape(pixels, {count * length});
}

// Windows that overlap or differ in length are laid side by side, at the length of the longest.
Results expand(const Node& op) {
  const Shape size = size_attr(op, 1);
  Var x = op.input();
  Shape kernel;
  for (const std::int64_t axis : spatial_axes(op)) {
    const Dim extent = x.dim(axis);
    const Dim& count = size[kernel.size()];
    const bool tiles = extent % count == 0;
    kernel.push_back(tiles ? extent / count : (extent - 2) / count + 2);
    if (!tiles) x = gather(x, window_pixels(op.graph(), extent, count, kernel.back()), axis);
  }
  return {apply_op("max_pool", {x}, {{"kernel", kernel}, {"layout", op.attr("layout")}})};
}

}  // namespace

OpDef define() {
  return {
      .name = "adaptive_max_pool",
      .summary = "The maxima of windows that tile x into a result of the given size.",
      .inputs = {{"x"}},
      .domain = Domain::numeric,
      .attrs = size_schema(),
      .expand = expand,
      .samples = adaptive_pool_samples,
  };
}

}  // namespace ops::adaptive_max_pool_op
}  // namespace pullback
