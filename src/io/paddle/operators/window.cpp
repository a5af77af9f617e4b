// Convolution, pooling and resizing.
#include <algorithm>

#include "io/paddle/call.hpp"
#include "pullback/ops/image.hpp"

namespace pullback::paddle {
namespace {

// `paddings` has one amount per axis, or those before and after each axis in turn.
template <class Options>
Options window_of(Call& call, Options options) {
  ops::require_min_rank(call.input(), "x", 3);
  options.layout = call.layout("data_format");
  options.strides = call.integers("strides");
  if (call.has("dilations")) options.dilations = call.integers("dilations");
  const Ints amounts = call.integers("paddings");
  const std::string algorithm = call.text("padding_algorithm");
  if (algorithm == "SAME") {
    options.padding = Padding::same;
    options.dilations = {1};  // Paddle drops them.
  } else if (algorithm == "VALID") {
    options.padding = Padding::valid;
  } else {
    options.pads = std::ssize(amounts) == 2 * (call.input().rank() - 2)
                       ? befores_then_afters(amounts)
                       : amounts;
  }
  return options;
}

// Paddle's filters have their channels first in either layout.
Var filters_of(Call& call, Layout layout) {
  return layout == Layout::NHWC ? move_axes(call.input(1), 1, -1) : call.input(1);
}

Value convert_conv(Call& call) {
  const auto options = window_of(call, ConvOptions{.groups = call.integer("groups")});
  return conv(call.input(), filters_of(call, options.layout), options);
}

Value convert_conv_transpose(Call& call) {
  auto options = window_of(call, ConvTransposeOptions{.groups = call.integer("groups")});
  const Var x = call.input();
  if (options.padding == Padding::same) {
    // The amounts are those of a convolution of x, not those of the one that is transposed.
    const std::int64_t axes = x.rank() - 2;
    if (std::ssize(options.strides) != axes) fail("it needs a stride for each of {} axes.", axes);
    options.padding = Padding::explicit_pads;
    options.pads.resize(2 * axes);
    for (std::int64_t i = 0; i < axes; ++i) {
      const Dim& extent = x.dim(i + (options.layout == Layout::NHWC ? 1 : 2));
      const Dim total = max(call.input(1).dim(2 + i) - 1 - (extent - 1) % options.strides[i], 0);
      options.pads[i] = total.value() / 2;
      options.pads[axes + i] = total.value() - options.pads[i];
    }
  }
  const Ints extra = call.integers("output_padding");
  const Ints size = call.has("output_size") ? call.integers("output_size") : call.known_integers(2);
  if (!size.empty()) {
    options.size = to_shape(size);
  } else if (!extra.empty()) {
    options.output_padding = extra;
  }
  return conv_transpose(x, filters_of(call, options.layout), options);
}

Value convert_pool(Call& call) {
  const Var x = call.input();
  const Ints kernel =
      call.has("kernel_size") ? call.integers("kernel_size") : call.known_integers(1);
  const bool ceil_mode = call.flag("ceil_mode"), counts_padding = !call.flag("exclusive");
  const bool takes_max = call.text("pooling_type") == "max", is_adaptive = call.flag("adaptive");
  const auto window = window_of(call, PoolOptions{.kernel = kernel, .ceil_mode = ceil_mode});
  if (call.flag("global_pooling") || (is_adaptive && kernel == Ints(kernel.size(), 1)))
    return (takes_max ? global_max_pool : global_average_pool)(x, {.layout = window.layout});
  if (is_adaptive)
    return (takes_max ? adaptive_max_pool : adaptive_average_pool)(
        x, {to_shape(kernel), window.layout});
  if (takes_max) return max_pool(x, window);
  return average_pool(x, window_of(call, AveragePoolOptions{.kernel = kernel,
                                                            .ceil_mode = ceil_mode,
                                                            .count_padding = counts_padding}));
}

// Paddle writes it for adaptive max pooling. Its second result, the indices, is not supported.
Value convert_max_pool_with_index(Call& call) {
  const Ints kernel = call.integers("kernel_size");
  PoolOptions window{
      .kernel = kernel, .strides = call.integers("strides"), .pads = call.integers("paddings")};
  if (call.has("dilations")) window.dilations = call.integers("dilations");
  window.ceil_mode = call.has("ceil_mode") && call.flag("ceil_mode");
  const bool is_adaptive = call.flag("adaptive");
  if (call.flag("global_pooling")) return global_max_pool(call.input());
  return is_adaptive ? adaptive_max_pool(call.input(), {to_shape(kernel)})
                     : max_pool(call.input(), window);
}

// The first of these counts: a list of extents, a tensor of them, factors, or the attributes.
void set_new_size(Call& call, ResizeOptions& options) {
  const Var tensor = call.vector(1), list = call.vector(2);
  const std::vector<double> scales = call.numbers("scale");
  const Shape fixed = {call.integer("out_d"), call.integer("out_h"), call.integer("out_w")};
  if (list.dim(0) != 0 || tensor.dim(0) != 0) {
    options.size = onnx::to_extents(list.dim(0) != 0 ? list : tensor);
  } else if (!scales.empty()) {
    options.scales = scales;
  } else {
    options.size = ops::subshape(fixed, std::clamp<std::int64_t>(5 - call.input().rank(), 0, 2), 3);
  }
}

template <Interpolation Mode>
Value convert_interpolation(Call& call) {
  call.ignore("interp_method");
  ResizeOptions options{.mode = Mode, .layout = call.layout("data_format")};
  set_new_size(call, options);
  const bool is_shifted = call.integer("align_mode") == 0;
  if (call.flag("align_corners")) {
    options.coordinates = ResizeCoordinates::align_corners;
    options.nearest_mode = NearestMode::round_prefer_ceil;
  } else if (Mode == Interpolation::cubic || (Mode == Interpolation::linear && is_shifted)) {
    options.coordinates = ResizeCoordinates::pytorch_half_pixel;
  } else {
    options.coordinates = ResizeCoordinates::asymmetric;
    options.nearest_mode = NearestMode::floor;
  }
  // Paddle puts a sole pixel half a pixel before the first, which only a cubic filter can tell.
  if (Mode == Interpolation::cubic && options.size && std::ranges::count(*options.size, 1) > 0)
    fail("a bicubic result of one row or column is not supported.");
  return resize(call.input(), options);
}

Value convert_pixel_shuffle(Call& call) {
  return depth_to_space(
      call.input(), {call.integer("upscale_factor"), BlockOrder::CRD, call.layout("data_format")});
}

Value convert_channel_shuffle(Call& call) {
  const Var x = call.input();
  const std::int64_t axis = normalize_axis(call.layout("data_format") == Layout::NHWC ? -1 : 1, x);
  Shape shape = ops::with_extent(x.shape(), axis, x.dim(axis) / call.integer("groups"));
  shape.insert(shape.begin() + axis, call.integer("groups"));
  return reshape(swap_axes(reshape(x, shape), axis, axis + 1), x.shape());
}

}  // namespace

Converters window_converters() {
  return {
      {"bicubic_interp", convert_interpolation<Interpolation::cubic>},
      {"bilinear_interp", convert_interpolation<Interpolation::linear>},
      {"channel_shuffle", convert_channel_shuffle},
      {"conv2d", convert_conv},
      {"conv2d_transpose", convert_conv_transpose},
      {"conv3d", convert_conv},
      {"conv3d_transpose", convert_conv_transpose},
      {"depthwise_conv2d", convert_conv},
      {"depthwise_conv2d_transpose", convert_conv_transpose},
      {"linear_interp", convert_interpolation<Interpolation::linear>},
      {"max_pool2d_with_index", convert_max_pool_with_index},
      {"nearest_interp", convert_interpolation<Interpolation::nearest>},
      {"pixel_shuffle", convert_pixel_shuffle},
      {"pool2d", convert_pool},
      {"pool3d", convert_pool},
      {"trilinear_interp", convert_interpolation<Interpolation::linear>},
  };
}

}  // namespace pullback::paddle
