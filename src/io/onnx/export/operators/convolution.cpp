// Convolution and its two gradients.
#include "ops/conv/shared/convolution.hpp"
#include "io/onnx/export/exporter.hpp"
#include "io/onnx/export/operators/window.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::onnx::exporting {
namespace {

using ops::SlidingAxis;

// A convolution of x with w that gives y, all channels-first.
struct Convolution {
  Convolution(const Call& call, const Shape& x, const Shape& w)
      : op(call),
        window(ops::slide_window(op, ops::subshape(x, 2, std::ssize(x)),
                                 ops::subshape(w, 2, std::ssize(w)))),
        batch(x[0]),
        groups(ops::conv_groups(op)),
        filters(w[0] / groups),
        depth(w[1]),
        taps(element_count(each_axis(window, &SlidingAxis::kernel))),
        windows(element_count(each_axis(window, &SlidingAxis::output))) {}

  // ONNX's operators need numbers as attributes, and in ONNX Runtime elements and float32.
  bool suits_onnx() const {
    return groups.is_constant() && has_fixed_steps(window) && batch * filters * depth != 0 &&
           op.input().dtype() != float64;
  }

  Attributes attributes(const ops::Sliding& sliding, const Shape& pads) const {
    Attributes all = window_attributes(sliding, pads);
    all["group"] = groups.value();
    return all;
  }

  // Otherwise it is y = w patches(x), with one product of these matrices per example and group.
  Attrs patch_attrs(Attrs own = {}) const {
    own.emplace_back("kernel", each_axis(window, &SlidingAxis::kernel));
    return explicit_window(window, pads_of(window), std::move(own));
  }
  Var x_matrices(Var x) const {
    return reshape(apply_op("extract_patches", {x}, patch_attrs()),
                   {batch, groups, depth * taps, windows});
  }
  Var w_matrices(Var w) const { return reshape(w, {groups, filters, depth * taps}); }
  Var y_matrices(Var y) const { return reshape(y, {batch, groups, filters, windows}); }

  const Call& op;
  ops::Sliding window;
  // `filters` and `depth` are the channels of y and of x in one group.
  Dim batch, groups, filters, depth, taps, windows;
};

Results export_conv(const Call& op) {
  Var x = op.input(0);
  const Var w = op.input(1);
  const Var bias = op.input(2);
  const Convolution conv(op, x.shape(), w.shape());
  if (!conv.suits_onnx()) {
    const Var y = reshape(matmul(conv.w_matrices(w), conv.x_matrices(x)), op.output().shape());
    return {bias.exists() ? y + reshape(bias, ops::with_extent(Shape(y.rank() - 1, 1), 0, y.dim(1)))
                          : y};
  }
  Shape pads = pads_of(conv.window);
  if (!is_concrete(pads)) x = pad_images(x, std::exchange(pads, Shape(pads.size())));
  return op.emit("Conv", {x, w, bias}, conv.attributes(conv.window, pads));
}

// ConvTranspose gives all that the windows cover. That loses its padding, and gains the pixels
// that no window reached.
Results export_conv_backward_input(const Call& op) {
  const Var dy = op.input(0);
  const Var w = op.input(1);
  const Shape& shape = op.output().shape();
  const Convolution conv(op, shape, w.shape());
  if (!conv.suits_onnx()) {
    const Var patches = matmul(conv.w_matrices(w), conv.y_matrices(dy), {.transpose_a = true});
    return {apply_op("combine_patches",
                     {reshape(patches, ops::with_extent(dy.shape(), 1, shape[1] * conv.taps))},
                     conv.patch_attrs({{"size", each_axis(conv.window, &SlidingAxis::input)}}))};
  }
  const std::size_t axes = conv.window.size();
  Shape covered = shape;
  Shape growth(2 * axes);
  for (std::size_t i = 0; i < axes; ++i) {
    const SlidingAxis& axis = conv.window[i];
    covered[2 + i] = (dy.shape()[2 + i] - 1) * axis.stride + axis.span();
    growth[i] = -axis.pad_before;
    growth[axes + i] = axis.pad_before + axis.input - covered[2 + i];
  }
  if (!is_concrete(growth)) {
    const Attributes unpadded = conv.attributes(conv.window, Shape(2 * axes));
    return {
        pad_images(op.emit_as({dy.dtype(), covered}, "ConvTranspose", {dy, w}, unpadded), growth)};
  }
  Shape pads;
  Ints unreached;
  for (const Dim& amount : growth) pads.push_back(max(-amount, 0));
  for (const Dim& amount : std::span(growth).last(axes))
    unreached.push_back(max(amount, 0).value());
  Attributes attributes = conv.attributes(conv.window, pads);
  attributes["output_padding"] = unreached;
  return op.emit("ConvTranspose", {dy, w}, attributes);
}

// dw is a convolution of x with dy in which the batch and the channels change roles, and so do
// strides and dilations. x is cut to what the windows cover, so that it has the kernel's extents.
Results export_conv_backward_weights(const Call& op) {
  const Var dy = op.input(0);
  const Shape& shape = op.output().shape();
  const Convolution conv(op, op.input(1).shape(), shape);
  if (!conv.suits_onnx()) {
    const Var products =
        matmul(conv.y_matrices(dy), conv.x_matrices(op.input(1)), {.transpose_b = true});
    return {reshape(sum(products, {0}), shape)};
  }
  ops::Sliding swapped = conv.window;
  for (SlidingAxis& axis : swapped) {
    axis.pad_after = overhang(axis);
    std::swap(axis.stride, axis.dilation);
    std::swap(axis.kernel, axis.output);
  }
  Var x = pad_images(op.input(1), pads_of(swapped));
  const Shape size = ops::subshape(x.shape(), 2, x.rank());
  x = swap_axes(reshape(x, {conv.batch, conv.groups, conv.depth, element_count(size)}), 0, 2);
  Shape images = {conv.depth, conv.groups * conv.batch};
  images.insert(images.end(), size.begin(), size.end());
  const Var dw = op.emit_as(
      {x.dtype(), then_each_axis({shape[1], shape[0]}, swapped, &SlidingAxis::output)}, "Conv",
      {reshape(x, images), swap_axes(dy, 0, 1)}, conv.attributes(swapped, Shape(2 * size.size())));
  return {swap_axes(dw, 0, 1)};
}

}  // namespace

Exporters convolution_exporters() {
  return {
      {"conv", in_either_layout<export_conv>, floats},
      {"conv_backward_input", in_either_layout<export_conv_backward_input>, floats},
      {"conv_backward_weights", in_either_layout<export_conv_backward_weights>, floats},
  };
}

}  // namespace pullback::onnx::exporting
