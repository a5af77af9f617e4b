#include "core/growing_tensor.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/memory.hpp"

namespace pullback::detail {

struct GrowingTensor::Block {
  std::shared_ptr<std::byte> memory;
  std::int64_t axis, capacity;
  /// The length of the longest tensor in it.
  std::atomic<std::int64_t> length;
};

namespace {

// Elements in memory that has `pitch` along the axis.
template <class Byte>
struct Pitched {
  Byte* data;
  std::int64_t pitch;
};

void copy_pitched(const Tensor& like, std::int64_t axis, Pitched<const std::byte> from,
                  Pitched<std::byte> to) {
  if (like.size() == 0) return;
  const std::size_t step = dense_bytes(like.dtype(), std::span(like.shape()).subspan(axis + 1));
  const std::size_t row = step * like.shape()[axis];
  for (std::size_t i = 0; i < like.byte_size() / row; ++i)
    std::copy_n(from.data + i * step * from.pitch, row, to.data + i * step * to.pitch);
}

}  // namespace

std::int64_t GrowingTensor::capacity_for(std::int64_t length) {
  const auto quarter = std::bit_floor(static_cast<std::uint64_t>(length)) / 4;
  const auto unit = std::max<std::int64_t>(16, static_cast<std::int64_t>(quarter));
  return (length + unit - 1) / unit * unit;
}

GrowingTensor::Extension GrowingTensor::extend(const Tensor& past, std::int64_t axis,
                                               std::int64_t length, std::int64_t capacity) {
  std::shared_ptr<Block> old;
  if (past.is_growing_) old = static_cast<const GrowingTensor*>(past.owner_.get())->block_;
  if (old && old->axis != axis) old = nullptr;
  const auto state = std::make_shared<GrowingTensor>();
  Ints shape = past.shape();
  if (std::int64_t known = shape[axis];
      old && old->capacity == capacity && old->length.compare_exchange_strong(known, length)) {
    state->block_ = old;
  } else {
    shape[axis] = capacity;
    state->block_ = std::make_shared<Block>(allocate_aligned(dense_bytes(past.dtype(), shape)),
                                            axis, capacity, length);
    copy_pitched(past, axis,
                 {old ? old->memory.get() : static_cast<const std::byte*>(past.data()),
                  old ? old->capacity : past.shape()[axis]},
                 {state->block_->memory.get(), capacity});
  }
  shape[axis] = length;
  Tensor longer(past.dtype(), std::move(shape), nullptr, state);
  longer.writable_ = false;
  longer.is_growing_ = true;
  return {std::move(longer), state->block_->memory.get()};
}

const void* GrowingTensor::dense(const Tensor& tensor) const {
  const std::scoped_lock lock(mutex_);
  if (!dense_) {
    dense_ = allocate_aligned(tensor.byte_size());
    copy_pitched(tensor, block_->axis, {block_->memory.get(), block_->capacity},
                 {dense_.get(), tensor.shape()[block_->axis]});
  }
  return dense_.get();
}

}  // namespace pullback::detail
