#include "kernels/conv/padded_image.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "core/memory.hpp"
#include "kernels/tiling/partition.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

PaddedImage::PaddedImage(std::int64_t batch, std::span<const ReadAxis> axes, std::int64_t channels,
                         std::size_t element_size)
    : strides_(axes.size()), run_length_(channels), element_size_(element_size) {
  Offsets image_runs = {0};
  std::int64_t origin = 0;
  std::int64_t stride = channels;
  bool padded = false;
  for (std::size_t i = axes.size(); i-- > 0;) {
    const ReadAxis& axis = axes[i];
    if (padded) {
      image_runs = nested_offsets(strided_offsets(axis.extent, stride), image_runs);
    } else {
      run_length_ *= axis.extent;
    }
    const std::int64_t before = std::max<std::int64_t>(0, -axis.begin);
    const std::int64_t extent = before + std::max(axis.extent, axis.end);
    padded = padded || extent > axis.extent;
    strides_[i] = stride;
    origin += before * stride;
    stride *= extent;
  }
  images_ = strided_offsets(batch, stride, origin);
  if (!padded) return;
  if (run_length_ > 0) runs_ = nested_offsets(images_, image_runs);
  scratch_bytes_ =
      round_up(batch * stride * static_cast<std::int64_t>(element_size), memory_alignment);
}

const void* PaddedImage::fill(const void* source, std::byte* scratch) const {
  if (scratch_bytes_ == 0) return source;
  const std::size_t run_bytes = run_length_ * element_size_;
  const auto end_of_runs = [&](std::int64_t count) {
    return count == 0 ? scratch : scratch + runs_[count - 1] * element_size_ + run_bytes;
  };
  parallel_for(std::ssize(runs_), run_length_, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t run = begin; run < end; ++run) {
      std::byte* const gap = end_of_runs(run);
      std::byte* const target = scratch + runs_[run] * element_size_;
      std::memset(gap, 0, target - gap);
      std::memcpy(target, static_cast<const std::byte*>(source) + run * run_bytes, run_bytes);
    }
  });
  std::byte* const gap = end_of_runs(std::ssize(runs_));
  std::memset(gap, 0, scratch + scratch_bytes_ - gap);
  return scratch;
}

}  // namespace pullback::kernels
