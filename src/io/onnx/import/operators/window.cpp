// Convolution and pooling.
#include "io/onnx/import/operators/window.hpp"

#include <ranges>

#include "io/onnx/import/converter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx {
namespace {

Shape spatial_extents(Var x) {
  ops::require_min_rank(x, "the input", 3);
  return ops::subshape(x.shape(), 2, x.rank());
}

template <class Options>
Options with_window(Call& call, Var x, Options options) {
  using enum Padding;
  const std::size_t axes = spatial_extents(x).size();
  options.strides = window_list(call, "strides", axes, 1);
  options.dilations = window_list(call, "dilations", axes, 1);
  options.pads = window_list(call, "pads", 2 * axes, 0);
  options.padding = call.choice<Padding>("auto_pad", {{"NOTSET", explicit_pads},
                                                      {"SAME_UPPER", same},
                                                      {"SAME_LOWER", same_lower},
                                                      {"VALID", valid}});
  return options;
}

template <class Options = PoolOptions>
Options pool_options(Call& call) {
  Options options =
      with_window(call, call.input(), Options{.kernel = call.integers("kernel_shape")});
  // With auto_pad, the standard's formulas give the same extents in both modes.
  options.ceil_mode = call.flag("ceil_mode") && options.padding == Padding::explicit_pads;
  return options;
}

Results convert_conv(Call& call) {
  ConvOptions options = conv_options(call, call.input(1));
  options.bias = call.optional_input(2);
  return {conv(call.input(0), call.input(1), options)};
}

// ONNX fixes the size of the result and where it starts within all that the windows cover. What
// remains at the end is cropped, or else made up with zeros.
Results convert_conv_transpose(Call& call) {
  const Var x = call.input(0);
  const Var w = call.input(1);
  const Var bias = call.optional_input(2);
  if (w.rank() != x.rank()) fail("the weights are {}, but need the rank of {}.", w, x);
  const ConvOptions window = conv_options(call, w);
  const std::int64_t axes = x.rank() - 2;
  const Ints output_padding = window_list(call, "output_padding", axes, 0);
  const Ints wanted = call.integers("output_shape", {});
  if (!wanted.empty() && std::ssize(wanted) != axes && std::ssize(wanted) != x.rank()) {
    fail("output_shape is {}, but must have {} entries.", wanted, axes);
  }
  const bool is_same = window.padding == Padding::same || window.padding == Padding::same_lower;

  Shape pads(2 * axes), extra(axes), appended(2 * x.rank());
  bool fits_stride = true;
  for (std::int64_t i = 0; i < axes; ++i) {
    const Dim covered =
        (x.dim(2 + i) - 1) * window.strides[i] + (w.dim(2 + i) - 1) * window.dilations[i] + 1;
    Dim size = covered + output_padding[i] - window.pads[i] - window.pads[axes + i];
    pads[i] = window.pads[i];
    if (is_same || !wanted.empty()) {
      size = wanted.empty() ? x.dim(2 + i) * window.strides[i] : Dim(wanted.end()[i - axes]);
      const Dim total = max(covered + output_padding[i] - size, 0);
      pads[i] = (window.padding == Padding::same ? total : total + 1) / 2;
    }
    pads[axes + i] = max(covered - pads[i] - size, 0);
    extra[i] = appended[x.rank() + 2 + i] = max(size + pads[i] - covered, 0);
    fits_stride = fits_stride && is_less(extra[i], window.strides[i]) == Truth::yes;
  }
  Attrs attrs = {{"strides", window.strides},
                 {"pads", pads},
                 {"dilations", window.dilations},
                 {"groups", window.groups}};
  if (fits_stride) {
    attrs.emplace_back("output_padding", extra);
    return {apply_op("conv_transpose", {x, w, bias}, attrs)};
  }
  const Var y = pad(apply_op("conv_transpose", {x, w}, attrs), appended);
  return {bias.exists() ? y + reshape(bias, ops::with_extent(Shape(axes + 1, 1), 0, -1)) : y};
}

// From row-major positions within an image to column-major ones.
Var column_major_positions(Var positions, const Shape& extents) {
  Var result = zeros_like(positions);
  for (const Dim& extent : std::views::reverse(extents)) {
    const Var size = from_dim(positions.graph(), extent);
    result = result * size + mod(positions, size);
    positions = floor_divide(positions, size);
  }
  return result;
}

// ONNX's indices count through the whole tensor, and ours through one image.
Results convert_max_pool(Call& call) {
  const Var x = call.input();
  const bool column_major = call.flag("storage_order");
  if (!call.wants(1)) return {cast(max_pool(x, pool_options(call)), x.dtype()), Var()};
  const auto [values, positions] = max_pool_with_indices(x, pool_options(call));
  const Shape extents = spatial_extents(x);
  Shape planes = {x.dim(0), x.dim(1)};
  planes.resize(x.rank(), 1);
  const Var offsets = reshape(range(call.graph(), x.dim(0) * x.dim(1)), planes) *
                      from_dim(call.graph(), element_count(extents));
  return {cast(values, x.dtype()),
          offsets + (column_major ? column_major_positions(positions, extents) : positions)};
}

Results convert_max_unpool(Call& call) {
  const Var x = call.input();
  const std::size_t axes = spatial_extents(x).size();
  const Ints kernel = call.integers("kernel_shape");
  if (kernel.size() != axes) fail("kernel_shape is {}, but must have {} entries.", kernel, axes);
  const Ints strides = window_list(call, "strides", axes, 1);
  const Ints pads = window_list(call, "pads", 2 * axes, 0);
  Shape shape = x.shape();
  for (std::size_t i = 0; i < axes; ++i)
    shape[2 + i] = (shape[2 + i] - 1) * strides[i] + kernel[i] - pads[i] - pads[axes + i];
  const Var given = call.optional_input(2);
  const std::optional<Shape> wanted = given.exists() ? given.type().contents : shape;
  if (!wanted || ops::differ(*wanted, shape)) {
    fail(
        "an output_shape that may differ from {} is not supported: releases of ONNX disagree on "
        "which of the two shapes the indices count through.",
        shape);
  }
  const Var zeros = full(call.graph(), x.dtype(), {element_count(shape)}, 0);
  return {reshape(scatter(zeros, call.input(1), x, {.wrap = false}), *wanted)};
}

double pool_exponent(Call& call) { return static_cast<double>(call.integer("p", 2)); }

}  // namespace

Var average_pooled(Call& call, Var x) {
  auto options = pool_options<AveragePoolOptions>(call);
  options.count_padding = call.flag("count_include_pad");
  return average_pool(x, options);
}

Ints window_list(Call& call, std::string_view name, std::size_t count, std::int64_t usual) {
  Ints list = call.integers(name, {});
  if (list.empty()) list.assign(count, usual);
  if (list.size() != count) fail("{} is {}, but must have {} entries.", name, list, count);
  return list;
}

ConvOptions conv_options(Call& call, Var weights) {
  const std::optional<Ints> kernel = call.find<Ints>("kernel_shape");
  if (kernel && ops::differ(to_shape(*kernel), spatial_extents(weights))) {
    fail("kernel_shape is {}, but the weights are {}.", *kernel, weights);
  }
  return with_window(call, weights, ConvOptions{.groups = call.integer("group", 1)});
}

Converters window_converters() {
  return {
      {"AveragePool", [](Call& call) { return Results{average_pooled(call, call.input())}; }},
      {"Conv", convert_conv},
      {"ConvTranspose", convert_conv_transpose},
      {"GlobalAveragePool", [](Call& call) { return Results{global_average_pool(call.input())}; },
       1},
      {"GlobalLpPool",
       [](Call& call) { return Results{global_lp_pool(call.input(), pool_exponent(call))}; }},
      {"GlobalMaxPool", [](Call& call) { return Results{global_max_pool(call.input())}; }, 1},
      {"LpPool",
       [](Call& call) {
         return Results{lp_pool(call.input(), pool_exponent(call), pool_options(call))};
       }},
      {"MaxPool", convert_max_pool},
      {"MaxUnpool", convert_max_unpool},
  };
}

}  // namespace pullback::onnx
