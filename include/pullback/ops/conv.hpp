// Convolution and pooling, over one spatial axis or more. x is [batch, channels, spatial...] in
// layout NCHW and [batch, spatial..., channels] in NHWC. A list such as `strides` has one entry per
// spatial axis, or one for all.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// How far windows reach beyond the input.
enum class Padding : std::uint8_t {
  /// As `pads` says: one number, one per axis, or all befores and then all afters. "explicit" in
  /// files.
  explicit_pads,
  /// Enough for ceil(input / stride) windows. An odd amount has its larger half after the input.
  same,
  /// Like `same`, with the larger half before the input.
  same_lower,
  /// Not at all.
  valid,
};

/// Options of `conv`, `depthwise_conv` and `separable_conv`.
struct ConvOptions {
  /// One value per output channel.
  Var bias = {};
  Ints strides = {1};
  Padding padding = Padding::explicit_pads;
  Ints pads = {0};
  Ints dilations = {1};
  /// Splits the input and output channels into this many independent convolutions.
  std::int64_t groups = 1;
  Layout layout = Layout::NCHW;
};

/// Cross-correlation with zero padding. w is [out, in / groups, kernel...] in layout NCHW and
/// [out, kernel..., in / groups] in NHWC.
Var conv(Var x, Var w, const ConvOptions& options = {});

/// `conv` with one group per channel, so that w has one input channel. `groups` must stay 1.
Var depthwise_conv(Var x, Var w, const ConvOptions& options = {});
/// `depthwise_conv` with these options, then `conv` with the filters `pointwise`, of one pixel
/// each, and the bias.
Var separable_conv(Var x, Var depthwise, Var pointwise, const ConvOptions& options = {});

/// The options of the convolution that is transposed.
struct ConvTransposeOptions {
  /// One value per channel of the result.
  Var bias = {};
  Ints strides = {1};
  /// `same` makes the result `strides` times as large as x.
  Padding padding = Padding::explicit_pads;
  Ints pads = {0};
  Ints dilations = {1};
  std::int64_t groups = 1;
  /// With a stride, `conv` takes several sizes to that of x. Choose one by how much it exceeds the
  /// smallest, or by its spatial extents.
  Ints output_padding = {0};
  std::optional<Shape> size = {};
  Layout layout = Layout::NCHW;
};

/// The transpose of `conv` as a linear map. w is [in, out / groups, kernel...] in layout NCHW and
/// [in, kernel..., out / groups] in NHWC.
Var conv_transpose(Var x, Var w, const ConvTransposeOptions& options = {});

/// Options of `dilation2d`.
struct DilationOptions {
  Ints strides = {1};
  Padding padding = Padding::explicit_pads;
  Ints pads = {0};
  Ints dilations = {1};
  Layout layout = Layout::NCHW;
};

/// The greyscale dilation of morphology: the maximum of x + w over each window of each channel. w
/// is [channels, height, width] in layout NCHW and [height, width, channels] in NHWC. Padding is
/// never the maximum. Erosion is -dilation2d(-x, w), with w reversed.
Var dilation2d(Var x, Var w, const DilationOptions& options = {});

/// Options of `max_pool`, `max_pool_with_indices` and `lp_pool`.
struct PoolOptions {
  Ints kernel;
  /// By default the kernel's extents.
  Ints strides = {};
  Padding padding = Padding::explicit_pads;
  Ints pads = {0};
  Ints dilations = {1};
  /// Adds a last window that hangs over the padded end, unless it would start beyond the input.
  bool ceil_mode = false;
  Layout layout = Layout::NCHW;
};

/// The maximum of each window, which padding never is. The first of equal maxima gets the gradient.
Var max_pool(Var x, const PoolOptions& options);

/// The results of `max_pool_with_indices`.
struct MaxPoolResult {
  Var values;
  /// Where each maximum is: its row-major position among the pixels of its image, as int64. A
  /// window of padding alone has -1.
  Var indices;
};

/// `max_pool`, and where each maximum is.
MaxPoolResult max_pool_with_indices(Var x, const PoolOptions& options);

/// (sum of |x|^p)^(1/p) over each window.
Var lp_pool(Var x, double p, const PoolOptions& options);

/// Options of `average_pool`.
struct AveragePoolOptions {
  Ints kernel;
  /// By default the kernel's extents.
  Ints strides = {};
  Padding padding = Padding::explicit_pads;
  Ints pads = {0};
  Ints dilations = {1};
  bool ceil_mode = false;
  /// Whether padding counts as zeros, as by default in PyTorch, or is left out, as in ONNX.
  bool count_padding = true;
  Layout layout = Layout::NCHW;
};

/// The mean of each window.
Var average_pool(Var x, const AveragePoolOptions& options);

/// Options of `global_average_pool`, `global_max_pool` and `global_lp_pool`.
struct GlobalPoolOptions {
  /// Keeps the spatial axes, with extent 1. Without them the result is [batch, channels].
  bool keepdims = true;
  Layout layout = Layout::NCHW;
};

/// The mean, the maximum or the p-norm of each channel of each image.
Var global_average_pool(Var x, const GlobalPoolOptions& options = {});
Var global_max_pool(Var x, const GlobalPoolOptions& options = {});
Var global_lp_pool(Var x, double p, const GlobalPoolOptions& options = {});

/// Options of `adaptive_average_pool` and the functions like it.
struct SizeOptions {
  /// The spatial extents of the result.
  Shape size;
  Layout layout = Layout::NCHW;
};

/// Of m results from n pixels, number i pools those from floor(i n / m) up to ceil((i + 1) n / m).
Var adaptive_average_pool(Var x, const SizeOptions& options);
Var adaptive_max_pool(Var x, const SizeOptions& options);

/// Zeros, with x at the `indices` that `max_pool_with_indices` gave.
Var max_unpool(Var x, Var indices, const SizeOptions& options);

}  // namespace pullback
#pragma GCC visibility pop
