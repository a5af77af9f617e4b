// Convolution and pooling, over one spatial axis or more. x is [batch, channels, spatial...] in
// layout NCHW and [batch, spatial..., channels] in NHWC. A list such as `strides` has one entry per
// spatial axis, or one for all.
#pragma once

#include "pullback/graph.hpp"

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

struct PoolOptions {
  Ints kernel;
  /// By default the kernel's extents.
  std::optional<Ints> strides = {};
  Padding padding = Padding::explicit_pads;
  Ints pads = {0};
  Ints dilations = {1};
  /// Adds a last window that hangs over the padded end, unless it would start beyond the input.
  bool ceil_mode = false;
  Layout layout = Layout::NCHW;
};

/// The maximum of each window, which padding never is. The first of equal maxima gets the gradient.
Var max_pool(Var x, const PoolOptions& options);

struct AveragePoolOptions {
  Ints kernel;
  /// By default the kernel's extents.
  std::optional<Ints> strides = {};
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

struct GlobalPoolOptions {
  /// Keeps the spatial axes, with extent 1. Without them the result is [batch, channels].
  bool keepdims = true;
  Layout layout = Layout::NCHW;
};

/// The mean of each channel of each image.
Var global_average_pool(Var x, const GlobalPoolOptions& options = {});

}  // namespace pullback
