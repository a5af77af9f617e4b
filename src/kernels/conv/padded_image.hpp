// A channels-last tensor with zeros around it, so that a convolution needs no bounds checks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/tiling/offsets.hpp"

namespace pullback::kernels {

/// A spatial axis, and the positions [begin, end) along it that will be read. Those outside
/// [0, extent) are zeros.
struct ReadAxis {
  std::int64_t extent;
  std::int64_t begin;
  std::int64_t end;
};

/// Lays out [batch, axes..., channels] with the zeros that its reader needs. Without any, it uses
/// the tensor where it is.
class PaddedImage {
 public:
  PaddedImage(std::int64_t batch, std::span<const ReadAxis> axes, std::int64_t channels,
              std::size_t element_size);

  /// Where position 0 of each image lies.
  const Offsets& images() const { return images_; }
  /// The distance in elements between neighbours along a spatial axis.
  std::int64_t stride(std::size_t axis) const { return strides_[axis]; }
  /// A multiple of 64.
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// The padded form of the dense tensor `source`: the tensor itself, or a copy in the scratch.
  const void* fill(const void* source, std::byte* scratch) const;

 private:
  Offsets images_;
  std::vector<std::int64_t> strides_;
  /// Where each run of adjacent elements goes.
  Offsets runs_;
  std::int64_t run_length_;
  std::size_t element_size_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace pullback::kernels
