// Shows an operand that broadcasts as if it had the output's shape, one short tile at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/fill.hpp"

namespace pullback::kernels {

/// The most elements in a tile. A few tiles fit the first-level cache together.
inline constexpr std::int64_t elementwise_tile = 1024;

/// How an operand's elements spread over the output. It is planned once.
class BroadcastPattern {
 public:
  /// Throws unless `shape` broadcasts to `output`.
  BroadcastPattern(std::span<const std::int64_t> shape, std::span<const std::int64_t> output,
                   std::size_t element_size);

  /// Whether the operand has an element for each one of the output.
  bool is_dense() const { return dense_; }

 private:
  friend class TileReader;

  // Adjacent axes that all repeat the operand, or all walk through it, are one. A step along an
  // axis passes `span` elements of the output and `stride` bytes of the operand.
  struct Axis {
    std::int64_t span, stride;
  };

  // Writes the output's elements from `begin` on, as seen from `axis` inwards.
  template <std::int64_t size>
  static void gather(const Axis* axis, const std::byte* source, std::int64_t begin,
                     std::int64_t count, std::byte* target);

  std::vector<Axis> axes_;
  void (*gather_)(const Axis*, const std::byte*, std::int64_t, std::int64_t, std::byte*);
  std::int64_t element_size_;
  std::int64_t count_ = 1;
  // The operand repeats after this many elements of the output.
  std::int64_t period_ = 1;
  bool dense_ = true;
};

/// One task's access to one operand. It lives on the task's stack and allocates nothing.
class TileReader {
 public:
  void open(const BroadcastPattern& pattern, const void* operand) {
    pattern_ = &pattern;
    operand_ = static_cast<const std::byte*>(operand);
    held_ = nullptr;
  }

  /// The operand at `count` elements of the output from `begin` on, valid until the next call.
  /// Unless the operand is dense, `count` is from 1 to `elementwise_tile`.
  const void* read(std::int64_t begin, std::int64_t count) {
    return pattern_->dense_ ? operand_ + begin * pattern_->element_size_ : spread(begin, count);
  }

 private:
  const void* spread(std::int64_t begin, std::int64_t count);

  // Room for a tile that starts anywhere in a period of up to a tile.
  alignas(64) std::byte tile_[2 * elementwise_tile * sizeof(std::uint64_t) + fill_chunk];
  const BroadcastPattern* pattern_;
  const std::byte* operand_;
  // Where the repeating elements in the tile came from, or null if it holds none.
  const std::byte* held_;
};

}  // namespace pullback::kernels
