#include "ops/conv/shared/patches.hpp"

#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::ops {
namespace {

// The extents of an image with enough padding for every tap, in ceil mode too.
Shape padded_size(const Sliding& window) {
  Shape size;
  for (const SlidingAxis& axis : window) {
    size.push_back(
        max(axis.pad_before + axis.input, (axis.output - 1) * axis.stride + axis.span()));
  }
  return size;
}

// Pads images to that size; with a sign of -1, crops them back.
Var pad_for_taps(const Node& op, Var x, const Sliding& window, std::int64_t sign, double fill = 0) {
  const Shape padded = padded_size(window);
  Shape pads(2 * window.size());
  Ints axes;
  for (std::size_t i = 0; i < window.size(); ++i) {
    pads[i] = sign * window[i].pad_before;
    pads[window.size() + i] = sign * (padded[i] - window[i].input) - pads[i];
    axes.push_back(first_spatial_axis(op) + std::ssize(axes));
  }
  return pad(x, pads, {.axes = axes, .value = fill});
}

// The row-major positions in a padded image of a lattice with `count` points, `step` apart.
Var lattice(Graph& graph, const Sliding& window, Dim SlidingAxis::* count,
            Dim SlidingAxis::* step) {
  const Shape padded = padded_size(window);
  Var positions = from_dim(graph, 0);
  for (std::size_t i = 0; i < window.size(); ++i) {
    positions = unsqueeze(positions, -1) * from_dim(graph, padded[i]) +
                range(graph, window[i].*count) * from_dim(graph, window[i].*step);
  }
  return positions;
}

// Where each tap of each window is in a padded image.
Var tap_positions(const Node& op, const Sliding& window) {
  const Var corners = lattice(op.graph(), window, &SlidingAxis::output, &SlidingAxis::stride);
  const Var taps = lattice(op.graph(), window, &SlidingAxis::kernel, &SlidingAxis::dilation);
  const std::int64_t axis = tap_axis(op, window) - first_spatial_axis(op);
  const Shape along_axis =
      with_extent(Shape(window.size() + 1, 1), axis, element_count(taps.shape()));
  return unsqueeze(corners, axis) + reshape(taps, along_axis);
}

}  // namespace

std::int64_t tap_axis(const Node& op, const Sliding& window) {
  return op.choice<Layout>("layout") == Layout::NCHW ? 2 : std::ssize(window) + 1;
}

Shape taps_shape(const Node& op, const Dim& batch, const Dim& channels, const Sliding& window) {
  Shape shape = join_spatial(op, {batch, channels, each_axis(window, &SlidingAxis::output)});
  shape.insert(shape.begin() + tap_axis(op, window),
               element_count(each_axis(window, &SlidingAxis::kernel)));
  return shape;
}

Var gather_taps(const Node& op, const Sliding& window, double fill) {
  const Var pixels = flatten_space(op, pad_for_taps(op, op.input(), window, 1, fill));
  return gather(pixels, tap_positions(op, window), first_spatial_axis(op));
}

Var scatter_taps(const Node& op, Var taps, const Sliding& window) {
  const SpatialShape shape = split_spatial(op, taps);
  const Var zeros = full(op.graph(), taps.dtype(),
                         join_spatial(op, {shape.batch, shape.channels, padded_size(window)}), 0);
  const Var sums = scatter(flatten_space(op, zeros), tap_positions(op, window), taps,
                           {first_spatial_axis(op), ScatterReduction::add});
  return pad_for_taps(op, reshape(sums, zeros.shape()), window, -1);
}

}  // namespace pullback::ops
