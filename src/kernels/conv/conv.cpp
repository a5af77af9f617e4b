// Each pass is a matrix product per group, whose left or right operand is the windows of an image:
//   y[position, o]       = sum over (tap, c) of   x[position + tap, c] w[o, tap, c]
//   dx[position, c]      = sum over (tap, o) of   dy[position - tap, o] w[o, tap, c]
//   dw[o, (tap, c)]      = sum over positions of  dy[position, o] x[position + tap, c]
#include "kernels/conv/conv.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "kernels/conv/depthwise.hpp"
#include "kernels/conv/windows.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

/// Runs products that all read the windows of one image.
struct WindowProducts {
  PaddedImage image;
  /// Which input of the kernel is the image; the other of the first two is the other operand.
  std::size_t image_input = 0;
  bool image_on_left = true;
  /// A bias and an addend may follow those two.
  std::size_t input_count = 2;
  std::vector<ScratchKernel> products;

  void operator()(const Buffers& buffers) const {
    const void* inputs[] = {image.fill(buffers.inputs[image_input], buffers.scratch),
                            buffers.inputs[1 - image_input], nullptr, nullptr};
    std::copy(buffers.inputs + 2, buffers.inputs + input_count, inputs + 2);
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

Offsets scaled_offsets(Offsets indices, std::int64_t stride) {
  for (std::int64_t& index : indices) index *= stride;
  return indices;
}

/// The product for the part of dx that has one phase on each axis. `index` counts those parts.
GemmLayout phase_product(const ConvShape& shape, const PaddedImage& dy,
                         const std::vector<GatherAxis>& gather, std::int64_t index) {
  const std::int64_t inputs = shape.input_channels / shape.groups;
  const std::int64_t outputs = shape.output_channels / shape.groups;
  const std::int64_t filter = filter_size(shape);
  Offsets dy_positions = {0};
  Offsets dx_positions = {0};
  Offsets dy_taps = strided_offsets(outputs, 1);
  Offsets w_taps = strided_offsets(outputs, filter);
  std::int64_t dx_stride = shape.input_channels;
  std::int64_t w_stride = inputs;
  for (std::size_t i = gather.size(); i-- > 0;) {
    const std::vector<StridePhase>& phases = gather[i].phases;
    const WindowAxis& axis = shape.window[i];
    const std::int64_t first = index % std::ssize(phases);
    const StridePhase& phase = phases[first];
    dy_positions = nested_offsets(strided_offsets(phase.positions, dy.stride(i)), dy_positions);
    dx_positions = nested_offsets(
        strided_offsets(phase.positions, axis.stride * dx_stride, first * dx_stride), dx_positions);
    dy_taps = nested_offsets(scaled_offsets(phase.shifts, dy.stride(i)), dy_taps);
    w_taps = nested_offsets(scaled_offsets(phase.taps, w_stride), w_taps);
    index /= std::ssize(phases);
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

ScratchKernel forward_conv(DType dtype, const ConvShape& shape, bool packed, bool adds,
                           Epilogue epilogue, int threads) {
  if (runs_as_stencil(dtype, shape))
    return depthwise_kernel(dtype, shape, packed, std::move(epilogue));
  WindowProducts conv{.image = padded_conv_input(dtype, shape), .input_count = adds ? 4U : 3U};
  GemmLayout layout{.a = input_windows(shape, conv.image),
                    .b = transposed(weight_matrices(shape)),
                    .c = output_matrices(shape),
                    .packed_b = packed,
                    .adds = adds};
  layout.bias = {.batch = layout.c.batch, .columns = layout.c.columns};
  if (packed) {
    const std::int64_t size = packed_size(dtype, filter_size(shape), std::ssize(layout.c.columns));
    layout.b = {.batch = strided_offsets(shape.groups, size)};
  }
  conv.products.push_back(gemm_kernel(dtype, std::move(layout), std::move(epilogue), threads));
  return std::move(conv).kernel();
}

/// A few channels would fill few lanes as the columns of dx. Whole windows make wider columns, but
/// must be stored, so they may not be much larger than dy.
bool folds_windows(const ConvShape& shape) {
  constexpr std::int64_t few_channels = 4;
  return shape.groups == 1 && shape.input_channels <= few_channels && tap_count(shape) > 1 &&
         filter_size(shape) <= 3 * shape.output_channels;
}

/// windows[position, (tap, c)] = the sum over o of dy[position, o] w[o, tap, c], and then folded.
ScratchKernel folded_input_gradient(DType dtype, const ConvShape& shape, int threads) {
  const MatrixLayout dy = output_matrices(shape);
  const std::int64_t positions = std::ssize(dy.rows);
  const std::int64_t size = filter_size(shape);
  const MatrixLayout windows{{0}, strided_offsets(positions, size), strided_offsets(size, 1)};
  ScratchKernel product = gemm_kernel(dtype, {dy, weight_matrices(shape), windows}, {}, threads);
  const std::size_t windows_at =
      round_up(static_cast<std::int64_t>(product.scratch_bytes), memory_alignment);
  return {[windows_at, product = std::move(product.run),
           fold = fold_windows_kernel(dtype, shape)](const Buffers& buffers) {
            const void* const operands[] = {buffers.inputs[0], buffers.inputs[1], nullptr};
            void* const stored = buffers.scratch + windows_at;
            product({operands, &stored, buffers.scratch});
            fold({&stored, buffers.outputs, nullptr});
          },
          windows_at + positions * size * size_of(dtype)};
}

}  // namespace

bool is_depthwise(const ConvShape& shape) {
  return shape.groups > 1 && shape.groups == shape.input_channels &&
         shape.groups == shape.output_channels;
}

ScratchKernel conv_kernel(DType dtype, const ConvShape& shape, Epilogue epilogue, int threads) {
  return forward_conv(dtype, shape, false, false, std::move(epilogue), threads);
}

ScratchKernel packed_conv_kernel(DType dtype, const ConvShape& shape, bool adds, Epilogue epilogue,
                                 int threads) {
  return forward_conv(dtype, shape, true, adds, std::move(epilogue), threads);
}

ScratchKernel conv_input_gradient_kernel(DType dtype, const ConvShape& shape, int threads) {
  if (runs_as_stencil(dtype, shape)) return depthwise_input_gradient_kernel(dtype, shape);
  if (folds_windows(shape)) return folded_input_gradient(dtype, shape, threads);
  const std::vector<GatherAxis> gather = backward_gather(shape.window);
  std::int64_t parts = 1;
  for (const GatherAxis& axis : gather) parts *= std::ssize(axis.phases);
  WindowProducts conv{.image = padded_source(dtype, shape.batch, gather, shape.output_channels)};
  for (std::int64_t part = 0; part < parts; ++part) {
    conv.products.push_back(
        gemm_kernel(dtype, phase_product(shape, conv.image, gather, part), {}, threads));
  }
  return std::move(conv).kernel();
}

ScratchKernel conv_weight_gradient_kernel(DType dtype, const ConvShape& shape, int threads) {
  if (runs_as_stencil(dtype, shape)) return depthwise_weight_gradient_kernel(dtype, shape);
  // With few channels, the windows make poor columns: their runs are shorter than a tile. Then
  // compute the transpose of dw, which is small.
  constexpr std::int64_t few_channels = 16;
  WindowProducts conv{.image = padded_conv_input(dtype, shape),
                      .image_input = 1,
                      .image_on_left = shape.input_channels / shape.groups < few_channels};
  MatrixLayout x = input_windows(shape, conv.image);
  MatrixLayout dy = output_matrices(shape);
  MatrixLayout dw = weight_matrices(shape);
  GemmLayout layout =
      conv.image_on_left
          ? GemmLayout{transposed(std::move(x)), std::move(dy), transposed(std::move(dw))}
          : GemmLayout{transposed(std::move(dy)), std::move(x), std::move(dw)};
  conv.products.push_back(gemm_kernel(dtype, std::move(layout), {}, threads));
  return std::move(conv).kernel();
}

}  // namespace pullback::kernels
