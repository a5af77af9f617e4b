// Ops that rearrange, repeat or describe elements without computing on them. Where an
// integer variable decides a shape, a run with a new value of it makes a new plan.
#pragma once

#include <limits>

#include "pullback/graph.hpp"
#include "pullback/ops/axes.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/ops/subscript.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// x under a second name.
Var identity(Var x);
/// x, as a constant to differentiation.
Var stop_gradient(Var x);

/// The same elements in another shape, in which one extent may be -1 for "the rest".
Var reshape(Var x, const Shape& shape);
/// The same with the shape as an integer variable.
Var reshape(Var x, std::same_as<Var> auto shape) { return apply_op("reshape", {x, shape}); }
/// A matrix: the axes before `axis` become its rows, and the others its columns.
Var flatten(Var x, Axis axis = 1);
/// x without these axes of extent 1. By default, without all that are known to have extent 1.
Var squeeze(Var x, const Axes& axes = {});
Var squeeze(Var x, std::same_as<Var> auto axes) { return apply_op("squeeze", {x, axes}); }
/// x with new axes of extent 1, at these positions of the result.
Var unsqueeze(Var x, const Axes& axes);
Var unsqueeze(Var x, std::same_as<Var> auto axes) { return apply_op("unsqueeze", {x, axes}); }

/// Axis i of the result is axis perm[i] of x.
Var permute(Var x, const Ints& perm);
/// The same with the order as an integer variable, fed or computed.
Var permute(Var x, std::same_as<Var> auto perm) { return apply_op("permute", {x, perm}); }
/// x with its axes reversed.
Var transpose(Var x);
/// x with two axes exchanged.
Var swap_axes(Var x, Axis axis1, Axis axis2);
/// x with the axes `source` at the positions `destination`, and the others in their old order.
Var move_axes(Var x, const Axes& source, const Axes& destination);
/// The permutation that undoes `perm`: result[perm[i]] = i.
Var invert_permutation(Var perm);

/// x repeated along new leading axes and along its axes of extent 1.
Var broadcast_to(Var x, const Shape& shape);
/// x summed over the axes along which `shape` would be broadcast to it.
Var sum_to(Var x, const Shape& shape);
/// x broadcast against `shape`: an extent of 1 on either side gives way to the other.
Var expand(Var x, const Shape& shape);
Var expand(Var x, std::same_as<Var> auto shape) { return apply_op("expand", {x, shape}); }
/// The whole of x, repeats[i] times along axis i. The shorter of the two gets leading ones.
Var tile(Var x, const Shape& repeats);
Var tile(Var x, std::same_as<Var> auto repeats) { return apply_op("tile", {x, repeats}); }
/// Each element `repeats` times in a row along an axis.
Var repeat(Var x, const Dim& repeats, Axis axis);
/// The same with an integer variable: one count for all elements, or one for each.
Var repeat(Var x, Var repeats, Axis axis);

/// The parts joined along an axis that they have.
Var concat(const std::vector<Var>& parts, Axis axis = 0);
/// Parts of one shape, joined along a new axis.
Var stack(const std::vector<Var>& parts, Axis axis = 0);
/// The parts of which x is the stack. The axis must not be symbolic.
std::vector<Var> unstack(Var x, Axis axis = 0);

/// Give either `parts` or `sizes`.
struct SplitOptions {
  /// That many of extent ceil(n / parts), except that the last are shorter if x runs out.
  std::optional<std::int64_t> parts = {};
  /// The extents of the parts, which add up to that of the axis.
  Shape sizes = {};
  std::int64_t axis = 0;
};

/// The parts of which x is the concatenation.
std::vector<Var> split(Var x, const SplitOptions& options);
std::vector<Var> split(Var x, Var sizes, Axis axis);

/// Bounds of a slice that lie past the last element, and before the first.
inline constexpr std::int64_t to_end = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t to_front = std::numeric_limits<std::int64_t>::min();

/// Options of `slice`.
struct SliceOptions {
  Shape starts;
  Shape ends;
  /// By default the leading axes.
  Axes axes = {};
  /// By default 1.
  Ints steps = {};
};

/// x[start:end:step] as in Python: negative bounds count from the end, and all are clamped.
Var slice(Var x, const SliceOptions& options);
Var slice(Var x, Axis axis, const Dim& start, const Dim& end, std::int64_t step = 1);
Var slice(Var x, Var starts, Var ends, Var axes = {}, Var steps = {});
/// Exactly `length` elements from `start` on, which must exist. Since nothing is clamped, symbolic
/// extents stay simple.
Var narrow(Var x, Axis axis, const Dim& start, const Dim& length);
/// A window of fixed `sizes` on these axes (by default the leading ones), at a place that may
/// change with every run of one plan. Negative starts count from the end; the window must fit.
Var dynamic_slice(Var x, Var starts, const Shape& sizes, const Axes& axes = {});
/// x with such a window replaced by `update`.
Var dynamic_update_slice(Var x, Var update, Var starts, const Axes& axes = {});

/// What lies beyond [1, 2, 3]: a value; 2, 1, 2; 3, 3, 3; 1, 2, 3; or 3, 2, 1.
enum class PadMode : std::uint8_t { constant, reflect, edge, wrap, symmetric };

/// Options of `pad`.
struct PadOptions {
  /// By default all.
  Axes axes = {};
  PadMode mode = PadMode::constant;
  double value = 0;
  /// A scalar variable, in place of `value`.
  Var fill = {};
};

/// `pads` says how much goes before each of the axes, and then how much after each, as in ONNX.
/// Negative amounts crop, before anything is added.
Var pad(Var x, const Shape& pads, const PadOptions& options = {});
Var pad(Var x, std::same_as<Var> auto pads, const PadOptions& options = {}) {
  return apply_op("pad", {x, pads, options.fill},
                  {{"axes", options.axes.list}, {"mode", options.mode}, {"value", options.value}});
}

/// x backwards along these axes, by default all.
Var reverse(Var x, const Axes& axes = {});
/// x moved `shifts` places up along the axes; what leaves at one end enters at the other.
Var roll(Var x, const Shape& shifts, const Axes& axes);
Var roll(Var x, std::convertible_to<Dim> auto shift, Axis axis) {
  return roll(x, Shape{Dim(shift)}, Axes{axis});
}

/// Options of `reverse_sequence`.
struct ReverseSequenceOptions {
  std::int64_t batch_axis = 0;
  std::int64_t time_axis = 1;
};

/// x with the first lengths[b] steps of each sequence b backwards.
Var reverse_sequence(Var x, Var lengths, const ReverseSequenceOptions& options = {});

/// The order within a channel axis that holds blocks: the place in the block and then the channel,
/// or the channel first, as in PyTorch's pixel_shuffle.
enum class BlockOrder : std::uint8_t { DCR, CRD };

/// Options of `space_to_depth` and `depth_to_space`.
struct SpaceToDepthOptions {
  /// The side of a block, on every spatial axis.
  std::int64_t block = 2;
  BlockOrder mode = BlockOrder::DCR;
  Layout layout = Layout::NCHW;
};

/// Moves each block of pixels into the channels of one pixel, and back.
Var space_to_depth(Var x, const SpaceToDepthOptions& options = {});
Var depth_to_space(Var x, const SpaceToDepthOptions& options = {});
/// Pads the axes that follow the batch, as `pad` does, and makes a batch of each place in a block.
Var space_to_batch(Var x, const Ints& block, const Shape& pads = {});
/// The inverse, which ends by cropping.
Var batch_to_space(Var x, const Ints& block, const Shape& crops = {});

/// `value` in every element.
Var full(Graph& graph, DType dtype, const Shape& shape, double value);
inline Var full_like(Var x, double value) { return full(x.graph(), x.dtype(), x.shape(), value); }
inline Var zeros_like(Var x) { return full_like(x, 0); }
inline Var ones_like(Var x) { return full_like(x, 1); }

/// The extents of x, as int64.
Var shape_of(Var x);
/// The number of elements of x, as an int64 scalar.
Var numel(Var x);
/// A list of extents, symbolic or not, as int64.
Var from_dims(Graph& graph, const Shape& dims);
/// One extent, as a scalar.
Var from_dim(Graph& graph, const Dim& dim, DType dtype = int64);

}  // namespace pullback
#pragma GCC visibility pop
