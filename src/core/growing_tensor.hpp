// Tensors that lie in a block with room to grow along one axis, as the keys of a decoder do.
#pragma once

#include <mutex>

#include "pullback/tensor.hpp"

namespace pullback::detail {

/// What such a tensor has in place of its elements. Those are made dense only if someone reads
/// them. Nothing that a tensor can see of its block is ever changed, so it stays a value.
class GrowingTensor {
 public:
  struct Extension {
    Tensor tensor;
    /// Dense with `capacity` along the axis. It has the old elements, and awaits the new ones.
    void* block;
  };

  /// `past` with `length` along the axis. It keeps its block, unless that has another capacity or
  /// a longer tensor has been made in it.
  static Extension extend(const Tensor& past, std::int64_t axis, std::int64_t length,
                          std::int64_t capacity);

  /// A capacity for that length, at most a quarter more unless it is short.
  static std::int64_t capacity_for(std::int64_t length);

  const void* dense(const Tensor& tensor) const;

 private:
  struct Block;

  std::shared_ptr<Block> block_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<std::byte> dense_;
};

}  // namespace pullback::detail
