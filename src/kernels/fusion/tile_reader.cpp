#include "kernels/fusion/tile_reader.hpp"

#include <algorithm>
#include <cstring>

#include "core/dispatch.hpp"

namespace pullback::kernels {

template <std::int64_t size>
void BroadcastPattern::gather(const Axis* axis, const std::byte* source, std::int64_t begin,
                              std::int64_t count, std::byte* target) {
  const auto [span, stride] = axis[0];
  const auto [next_span, next_stride] = axis[1];
  source += begin / span * stride;
  for (begin %= span; count > 0; begin = 0, source += stride) {
    const std::int64_t length = std::min(count, span - begin);
    if (next_span > 1) {
      gather<size>(axis + 1, source, begin, length, target);
    } else if (next_stride == 0) {
      fill_whole_chunks<size>(source, target, length);
    } else {
      std::memcpy(target, source + begin * size, length * size);
    }
    target += length * size;
    count -= length;
  }
}

BroadcastPattern::BroadcastPattern(std::span<const std::int64_t> shape,
                                   std::span<const std::int64_t> output, std::size_t element_size)
    : gather_(dispatch_size(element_size, []<class Word>() { return &gather<sizeof(Word)>; })),
      element_size_(static_cast<std::int64_t>(element_size)) {
  if (shape.size() > output.size()) {
    fail("an operand of rank {} does not broadcast to rank {}.", shape.size(), output.size());
  }
  std::int64_t stride = element_size_;
  for (std::size_t back = 1; back <= output.size(); ++back) {
    const std::int64_t extent = output[output.size() - back];
    const std::int64_t own = back <= shape.size() ? shape[shape.size() - back] : 1;
    if (own != extent && own != 1) {
      fail("an extent of {} does not broadcast to {} on axis -{}.", own, extent, back);
    }
    if (extent == 1) continue;
    const bool repeats = own == 1;
    if (axes_.empty() || repeats != (axes_.back().stride == 0)) {
      axes_.push_back({count_, repeats ? 0 : stride});
    }
    count_ *= extent;
    stride *= own;
    if (!repeats) period_ = count_;
    dense_ = dense_ && !repeats;
  }
  // `gather` steps along one axis and fills or copies the next, so it needs two.
  if (axes_.size() == 1) axes_.push_back({count_, 0});
  std::ranges::reverse(axes_);
}

const void* TileReader::read(std::int64_t begin, std::int64_t count) {
  const BroadcastPattern& pattern = *pattern_;
  const std::span axes(pattern.axes_);

  // A short period is laid out once, and every tile is a window on that.
  if (pattern.period_ <= length_) {
    if (held_ == nullptr) {
      const std::int64_t length = std::min(pattern.count_, pattern.period_ - 1 + length_);
      pattern.spread(operand_, 0, length, tile_);
      held_ = operand_;
    }
    return tile_ + begin % pattern.period_ * pattern.element_size_;
  }

  // A tile inside one row is a piece of the operand, or one element throughout.
  const std::int64_t row = axes[axes.size() - 2].span;
  if (begin % row + count <= row) {
    const std::byte* source = operand_;
    std::int64_t rest = begin;
    for (const auto [span, stride] : axes) {
      source += rest / span * stride;
      rest %= span;
    }
    if (axes.back().stride != 0) return source;
    if (held_ != source) {
      pattern.spread(operand_, begin - begin % row, std::min(row, length_), tile_);
      held_ = source;
    }
    return tile_;
  }

  pattern.spread(operand_, begin, count, tile_);
  held_ = nullptr;
  return tile_;
}

}  // namespace pullback::kernels
