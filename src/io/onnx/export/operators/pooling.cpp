// Pooling and its gradients.
#include <algorithm>
#include <limits>

#include "io/onnx/export/exporter.hpp"
#include "io/onnx/export/operators/order.hpp"
#include "io/onnx/export/operators/window.hpp"
#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

// Windows over channels-first images. Runtimes disagree on ceil mode, so it becomes more padding.
struct Pooling {
  Pooling(const Call& call, const Shape& x)
      : op(call),
        shape(x),
        window(ops::pool_window(op, ops::subshape(x, 2, std::ssize(x)))),
        given_pads(pads_of(window)),
        kernel(each_axis(window, &ops::SlidingAxis::kernel)) {
    if (op.flag("ceil_mode")) {
      for (ops::SlidingAxis& axis : window) axis.pad_after = max(axis.pad_after, overhang(axis));
    }
    pads = pads_of(window);
  }

  bool has_fixed_window() const { return has_fixed_steps(window) && is_concrete(kernel); }

  // Whether ONNX can do the padding: no window may lie in that alone.
  bool has_plain_pads() const {
    return is_concrete(pads) && std::ranges::all_of(window, [](const ops::SlidingAxis& axis) {
             const Dim widest = max(axis.pad_before, axis.pad_after);
             return widest == 0 ||
                    (axis.dilation == 1 && is_less(widest, axis.kernel) == Truth::yes);
           });
  }

  Shape each(const Dim& batch, const Dim& channels, Dim ops::SlidingAxis::* field) const {
    return then_each_axis({batch, channels}, window, field);
  }

  // [batch, channels, taps, windows...], from images that are padded already.
  Var taps(Var padded) const {
    const Attrs attrs = explicit_window(window, Shape(pads.size()), {{"kernel", kernel}});
    return reshape(apply_op("extract_patches", {padded}, attrs),
                   then_each_axis({padded.dim(0), padded.dim(1), element_count(kernel)}, window,
                                  &ops::SlidingAxis::output));
  }

  // [batch, channels, windows]: the pixel of the first maximum, counted from 1; 0 for no pixel.
  Var winners(Var x) const {
    const Dim pixels = element_count(each_axis(window, &ops::SlidingAxis::input));
    const Var numbers =
        reshape(range(op.graph(), pixels + 1, {.start = 1}), each(1, 1, &ops::SlidingAxis::input));
    const Var keys =
        taps(pad_images(ordering_key(x), pads, -std::numeric_limits<double>::infinity()));
    const Var first =
        op.emit_as({int64, ops::with_extent(keys.shape(), 2, 1)}, "ArgMax", {keys}, {{"axis", 2}});
    return ops::flatten_space(op, take_along_axis(taps(pad_images(numbers, pads)), first, 2));
  }

  // A convolution with ones adds up the windows of images of one channel.
  Var ones() const {
    return full(op.graph(), op.input().dtype(), each(1, 1, &ops::SlidingAxis::kernel), 1);
  }
  Var sums(Var images, const Shape& padding) const {
    return apply_op("conv", {images, ones()}, explicit_window(window, padding));
  }

  // What the sum of each window is divided by.
  Var divisors() const {
    Var counted = full(op.graph(), op.input().dtype(), each(1, 1, &ops::SlidingAxis::input), 1);
    Shape rest = pads;
    if (op.flag("count_padding")) {
      counted = pad_images(counted, given_pads, 1);
      for (std::size_t i = 0; i < rest.size(); ++i) rest[i] = rest[i] - given_pads[i];
    }
    return reshape(maximum(sums(counted, rest), 1), each(1, 1, &ops::SlidingAxis::output));
  }

  const Call& op;
  Shape shape;
  ops::Sliding window;
  Shape given_pads, kernel, pads;
};

Results export_max_pool(const Call& op) {
  const Var x = op.input();
  const Pooling pool(op, x.shape());
  const Var padded = pad_images(x, pool.pads, -std::numeric_limits<double>::infinity());
  if (!is_floating(x.dtype()) || !pool.has_fixed_window() || element_count(x.shape()) == 0)
    return {max(pool.taps(padded), {2})};
  if (pool.has_plain_pads())
    return op.emit("MaxPool", {x}, window_attributes(pool.window, pool.pads));
  return op.emit("MaxPool", {padded}, window_attributes(pool.window, Shape(pool.pads.size())));
}

// The indices of MaxPool would do, but ONNX does not say which of equal maxima they name.
Results export_max_pool_select(const Call& op) {
  const Var x = op.input(1);
  const Var values = pad(ops::flatten_space(op, op.input(0)), {1, 0}, {.axes = 2});
  return {
      reshape(take_along_axis(values, Pooling(op, x.shape()).winners(x), 2), op.output().shape())};
}

Results export_max_pool_backward(const Call& op) {
  const Var x = op.input(1);
  const Dim pixels = element_count(ops::subshape(x.shape(), 2, x.rank()));
  const Var sums =
      scatter_along_axis(full(op.graph(), x.dtype(), {x.dim(0), x.dim(1), pixels + 1}, 0),
                         Pooling(op, x.shape()).winners(x), ops::flatten_space(op, op.input(0)),
                         {2, ScatterReduction::add});
  return {reshape(narrow(sums, 2, 1, pixels), x.shape())};
}

Results export_average_pool(const Call& op) {
  const Var x = op.input();
  const Pooling pool(op, x.shape());
  const bool counts_padding = op.flag("count_padding");
  if (x.dtype() != float64 && element_count(x.shape()) != 0 && pool.has_fixed_window() &&
      pool.has_plain_pads() && (!counts_padding || pool.pads == pool.given_pads)) {
    Attributes attributes = window_attributes(pool.window, pool.pads);
    attributes["count_include_pad"] = counts_padding;
    return op.emit("AveragePool", {x}, attributes);
  }
  const Var planes = reshape(x, pool.each(x.dim(0) * x.dim(1), 1, &ops::SlidingAxis::input));
  return {reshape(pool.sums(planes, pool.pads), op.output().shape()) / pool.divisors()};
}

Results export_average_pool_backward(const Call& op) {
  const Var dy = op.input();
  const Pooling pool(op, op.output().shape());
  const Var shares =
      reshape(dy / pool.divisors(), pool.each(dy.dim(0) * dy.dim(1), 1, &ops::SlidingAxis::output));
  const Attrs attrs = explicit_window(pool.window, pool.pads,
                                      {{"size", each_axis(pool.window, &ops::SlidingAxis::input)}});
  return {reshape(apply_op("conv_backward_input", {shares, pool.ones()}, attrs), pool.shape)};
}

Results export_global_average_pool(const Call& op) {
  const Var x = op.input();
  if (x.dtype() == float64 || element_count(x.shape()) == 0 ||
      op.choice<Layout>("layout") != Layout::NCHW)
    return {};
  Shape kept = {x.dim(0), x.dim(1)};
  kept.resize(x.rank(), 1);
  return {reshape(op.emit_as({x.dtype(), kept}, "GlobalAveragePool", {x}), op.output().shape())};
}

}  // namespace

Exporters pooling_exporters() {
  return {
      {"average_pool", in_either_layout<export_average_pool>, floats},
      {"average_pool_backward", in_either_layout<export_average_pool_backward>, wide_floats},
      {"global_average_pool", export_global_average_pool, floats},
      {"max_pool", in_either_layout<export_max_pool>, floats | integers},
      {"max_pool_backward", in_either_layout<export_max_pool_backward>},
      {"max_pool_select", in_either_layout<export_max_pool_select>},
  };
}

}  // namespace pullback::onnx::exporting
