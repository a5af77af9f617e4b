// Each pass is a matrix product per group, whose left or right operand is the windows of an image:
//   y[position, o]       = sum over (tap, c) of   x[position + tap, c] w[o, tap, c]
//   dx[position, c]      = sum over (tap, o) of   dy[position - tap, o] w[o, tap, c]
//   dw[o, (tap, c)]      = sum over positions of  dy[position, o] x[position + tap, c]
// A depthwise convolution is a single product, whose columns are the groups.
#include "kernels/conv/conv.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "kernels/conv/padded_image.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/partition.hpp"

namespace pullback::kernels {
namespace {

bool is_depthwise(const ConvShape& shape) {
  return shape.groups > 1 && shape.groups == shape.input_channels &&
         shape.groups == shape.output_channels;
}

std::int64_t window_product(const Window& window, std::int64_t WindowAxis::* extent) {
  std::int64_t product = 1;
  for (const WindowAxis& axis : window) product *= axis.*extent;
  return product;
}

/// Products per group of one column each, as one product with a column per group.
GemmLayout groups_as_columns(GemmLayout layout) {
  layout.depthwise = true;
  layout.a.batch = {0};
  for (MatrixLayout* matrix : {&layout.b, &layout.c, &layout.bias}) {
    matrix->columns = std::exchange(matrix->batch, {0});
  }
  return layout;
}

/// Runs products that all read the windows of one image.
struct WindowProducts {
  PaddedImage image;
  /// Which input of the kernel is the image; the other of the first two is the other operand.
  std::size_t image_input = 0;
  bool image_on_left = true;
  bool takes_bias = false;
  std::vector<ScratchKernel> products;

  void add(DType dtype, const ConvShape& shape, GemmLayout layout, Epilogue epilogue = {}) {
    if (is_depthwise(shape)) layout = groups_as_columns(std::move(layout));
    products.push_back(gemm_kernel(dtype, std::move(layout), std::move(epilogue)));
  }

  void operator()(const Buffers& buffers) const {
    const void* inputs[] = {image.fill(buffers.inputs[image_input], buffers.scratch),
                            buffers.inputs[1 - image_input],
                            takes_bias ? buffers.inputs[2] : nullptr};
    if (!image_on_left) std::swap(inputs[0], inputs[1]);
    for (const ScratchKernel& product : products) {
      product.run({inputs, buffers.outputs, buffers.scratch + image.scratch_bytes()});
    }
  }

  ScratchKernel kernel() && {
    std::size_t bytes = 0;
    for (const ScratchKernel& product : products) bytes = std::max(bytes, product.scratch_bytes);
    bytes += image.scratch_bytes();
    return {std::move(*this), bytes};
  }
};

PaddedImage conv_image(DType dtype, const ConvShape& shape, const std::vector<ReadAxis>& axes,
                       std::int64_t channels) {
  return {shape.batch, axes, channels, size_of(dtype), is_depthwise(shape) ? depthwise_slack : 0};
}

PaddedImage padded_conv_input(DType dtype, const ConvShape& shape) {
  std::vector<ReadAxis> axes;
  for (const WindowAxis& axis : shape.window) {
    const std::int64_t span =
        (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
    axes.push_back({axis.input, -axis.pad_before, span - axis.pad_before});
  }
  return conv_image(dtype, shape, axes, shape.input_channels);
}

/// x as [group][position, (tap, c)].
MatrixLayout input_windows(const ConvShape& shape, const PaddedImage& x) {
  const std::int64_t channels = shape.input_channels / shape.groups;
  Offsets positions = x.images();
  Offsets taps = {0};
  for (std::size_t i = 0; i < shape.window.size(); ++i) {
    const WindowAxis& axis = shape.window[i];
    positions = nested_offsets(positions, strided_offsets(axis.output, axis.stride * x.stride(i),
                                                          -axis.pad_before * x.stride(i)));
    taps = nested_offsets(taps, strided_offsets(axis.kernel, axis.dilation * x.stride(i)));
  }
  return {strided_offsets(shape.groups, channels), std::move(positions),
          nested_offsets(taps, strided_offsets(channels, 1))};
}

/// y as [group][position, o].
MatrixLayout output_matrices(const ConvShape& shape) {
  const std::int64_t channels = shape.output_channels / shape.groups;
  const std::int64_t positions = shape.batch * window_product(shape.window, &WindowAxis::output);
  return {strided_offsets(shape.groups, channels),
          strided_offsets(positions, shape.output_channels), strided_offsets(channels, 1)};
}

/// The elements of w that one output channel has.
std::int64_t filter_size(const ConvShape& shape) {
  return window_product(shape.window, &WindowAxis::kernel) * (shape.input_channels / shape.groups);
}

/// w as [group][o, (tap, c)].
MatrixLayout weight_matrices(const ConvShape& shape) {
  const std::int64_t filters = shape.output_channels / shape.groups;
  const std::int64_t size = filter_size(shape);
  return {strided_offsets(shape.groups, filters * size), strided_offsets(filters, size),
          strided_offsets(size, 1)};
}

/// The input positions phase, phase + stride, ... of an axis are all read by the same taps. Tap
/// `taps[i]` reads the j-th of them for output position j + `shifts[i]`.
struct StridePhase {
  std::int64_t positions;
  std::vector<std::int64_t> taps;
  std::vector<std::int64_t> shifts;
};

std::vector<StridePhase> stride_phases(const WindowAxis& axis) {
  std::vector<StridePhase> phases;
  for (std::int64_t first = 0; first < std::min(axis.stride, axis.input); ++first) {
    StridePhase& phase = phases.emplace_back();
    phase.positions = divide_up(axis.input - first, axis.stride);
    // Last tap first, so that dy is read forwards.
    for (std::int64_t tap = axis.kernel; tap-- > 0;) {
      const std::int64_t distance = first + axis.pad_before - tap * axis.dilation;
      if (distance % axis.stride != 0) continue;
      phase.taps.push_back(tap);
      phase.shifts.push_back(distance / axis.stride);
    }
  }
  return phases;
}

Offsets scaled_offsets(Offsets indices, std::int64_t stride) {
  for (std::int64_t& index : indices) index *= stride;
  return indices;
}

/// The product for the part of dx that has one phase on each axis. `index` counts those parts.
GemmLayout phase_product(const ConvShape& shape, const PaddedImage& dy,
                         const std::vector<std::vector<StridePhase>>& phases, std::int64_t index) {
  const std::int64_t inputs = shape.input_channels / shape.groups;
  const std::int64_t outputs = shape.output_channels / shape.groups;
  const std::int64_t filter = filter_size(shape);
  Offsets dy_positions = {0};
  Offsets dx_positions = {0};
  Offsets dy_taps = strided_offsets(outputs, 1);
  Offsets w_taps = strided_offsets(outputs, filter);
  std::int64_t dx_stride = shape.input_channels;
  std::int64_t w_stride = inputs;
  for (std::size_t i = phases.size(); i-- > 0;) {
    const WindowAxis& axis = shape.window[i];
    const std::int64_t first = index % std::ssize(phases[i]);
    const StridePhase& phase = phases[i][first];
    dy_positions = nested_offsets(strided_offsets(phase.positions, dy.stride(i)), dy_positions);
    dx_positions = nested_offsets(
        strided_offsets(phase.positions, axis.stride * dx_stride, first * dx_stride), dx_positions);
    dy_taps = nested_offsets(scaled_offsets(phase.shifts, dy.stride(i)), dy_taps);
    w_taps = nested_offsets(scaled_offsets(phase.taps, w_stride), w_taps);
    index /= std::ssize(phases[i]);
    dx_stride *= axis.input;
    w_stride *= axis.kernel;
  }
  return {
      .a = {strided_offsets(shape.groups, outputs), nested_offsets(dy.images(), dy_positions),
            dy_taps},
      .b = {strided_offsets(shape.groups, outputs * filter), w_taps, strided_offsets(inputs, 1)},
      .c = {strided_offsets(shape.groups, inputs),
            nested_offsets(strided_offsets(shape.batch, dx_stride), dx_positions),
            strided_offsets(inputs, 1)}};
}

}  // namespace

ScratchKernel conv_kernel(DType dtype, const ConvShape& shape, Epilogue epilogue) {
  WindowProducts conv{.image = padded_conv_input(dtype, shape), .takes_bias = true};
  GemmLayout layout{.a = input_windows(shape, conv.image),
                    .b = transposed(weight_matrices(shape)),
                    .c = output_matrices(shape)};
  layout.bias = {.batch = layout.c.batch, .columns = layout.c.columns};
  conv.add(dtype, shape, std::move(layout), std::move(epilogue));
  return std::move(conv).kernel();
}

ScratchKernel conv_input_gradient_kernel(DType dtype, const ConvShape& shape) {
  std::vector<std::vector<StridePhase>> phases;
  std::vector<ReadAxis> axes;
  std::int64_t parts = 1;
  for (const WindowAxis& axis : shape.window) {
    ReadAxis read{axis.output, 0, 0};
    for (const StridePhase& phase : phases.emplace_back(stride_phases(axis))) {
      if (phase.shifts.empty()) continue;
      read.begin = std::min(read.begin, phase.shifts.front());
      read.end = std::max(read.end, phase.shifts.back() + phase.positions);
    }
    axes.push_back(read);
    parts *= std::ssize(phases.back());
  }
  WindowProducts conv{.image = conv_image(dtype, shape, axes, shape.output_channels)};
  for (std::int64_t part = 0; part < parts; ++part) {
    conv.add(dtype, shape, phase_product(shape, conv.image, phases, part));
  }
  return std::move(conv).kernel();
}

ScratchKernel conv_weight_gradient_kernel(DType dtype, const ConvShape& shape) {
  // With few channels, the windows make poor columns: their runs are shorter than a tile. Then
  // compute the transpose of dw, which is small.
  constexpr std::int64_t few_channels = 16;
  WindowProducts conv{.image = padded_conv_input(dtype, shape),
                      .image_input = 1,
                      .image_on_left = shape.input_channels / shape.groups < few_channels};
  MatrixLayout x = input_windows(shape, conv.image);
  MatrixLayout dy = output_matrices(shape);
  MatrixLayout dw = weight_matrices(shape);
  conv.add(dtype, shape,
           conv.image_on_left
               ? GemmLayout{transposed(std::move(x)), std::move(dy), transposed(std::move(dw))}
               : GemmLayout{transposed(std::move(dy)), std::move(x), std::move(dw)});
  return std::move(conv).kernel();
}

}  // namespace pullback::kernels
