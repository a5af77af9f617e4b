#include "kernels/conv/windows.hpp"

#include <algorithm>
#include <utility>

namespace pullback::kernels {
namespace {

std::int64_t window_product(const Window& window, std::int64_t WindowAxis::* extent) {
  std::int64_t product = 1;
  for (const WindowAxis& axis : window) product *= axis.*extent;
  return product;
}

}  // namespace

std::int64_t tap_count(const ConvShape& shape) {
  return window_product(shape.window, &WindowAxis::kernel);
}

PaddedImage padded_source(DType dtype, std::int64_t batch, const std::vector<GatherAxis>& gather,
                          std::int64_t channels) {
  std::vector<ReadAxis> axes;
  for (const GatherAxis& axis : gather) {
    ReadAxis& read = axes.emplace_back(ReadAxis{axis.source_extent, 0, 0});
    for (const StridePhase& phase : axis.phases) {
      if (phase.shifts.empty()) continue;
      read.begin = std::min(read.begin, phase.shifts.front());
      read.end =
          std::max(read.end, phase.shifts.back() + (phase.positions - 1) * axis.source_step + 1);
    }
  }
  return {batch, axes, channels, size_of(dtype)};
}

PaddedImage padded_conv_input(DType dtype, const ConvShape& shape) {
  return padded_source(dtype, shape.batch, forward_gather(shape.window), shape.input_channels);
}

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

MatrixLayout output_matrices(const ConvShape& shape) {
  const std::int64_t channels = shape.output_channels / shape.groups;
  const std::int64_t positions = shape.batch * window_product(shape.window, &WindowAxis::output);
  return {strided_offsets(shape.groups, channels),
          strided_offsets(positions, shape.output_channels), strided_offsets(channels, 1)};
}

std::int64_t filter_size(const ConvShape& shape) {
  return tap_count(shape) * (shape.input_channels / shape.groups);
}

MatrixLayout weight_matrices(const ConvShape& shape) {
  const std::int64_t filters = shape.output_channels / shape.groups;
  const std::int64_t size = filter_size(shape);
  return {strided_offsets(shape.groups, filters * size), strided_offsets(filters, size),
          strided_offsets(size, 1)};
}

}  // namespace pullback::kernels
