// Shows an operand that broadcasts as if it had the output's shape, one short tile at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/movement/fill.hpp"

namespace pullback::kernels {

/// How an operand's elements spread over the output. It is planned once.
class BroadcastPattern {
 public:
  /// Throws unless `shape` broadcasts to `output`.
  BroadcastPattern(std::span<const std::int64_t> shape, std::span<const std::int64_t> output,
                   std::size_t element_size);

  /// Whether the operand has an element for each one of the output.
  bool is_dense() const { return dense_; }
  /// Whether it has one element for all.
  bool is_scalar() const { return period_ == 1; }

  /// Writes the operand as it is at `count` elements of the output from `begin` on, and less than a
  /// `fill_chunk` more.
  void spread(const void* operand, std::int64_t begin, std::int64_t count,
              std::byte* target) const {
    gather_(axes_.data(), static_cast<const std::byte*>(operand), begin, count, target);
  }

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

/// One task's access to one operand that is not dense. It allocates nothing.
class TileReader {
 public:
  /// Room for a tile that starts anywhere in a period of up to a tile, in whole cache lines.
  static constexpr std::int64_t bytes_needed(std::int64_t length, std::int64_t element_size) {
    return 2 * length * element_size + 2 * fill_chunk;
  }

  /// `tile` has the bytes that are needed for reads of up to `length` elements.
  void open(const BroadcastPattern& pattern, const void* operand, std::byte* tile,
            std::int64_t length) {
    pattern_ = &pattern;
    operand_ = static_cast<const std::byte*>(operand);
    tile_ = tile;
    length_ = length;
    held_ = nullptr;
  }

  /// The operand at `count` elements of the output from `begin` on, valid until the next call.
  const void* read(std::int64_t begin, std::int64_t count);

 private:
  const BroadcastPattern* pattern_;
  const std::byte* operand_;
  std::byte* tile_;
  std::int64_t length_;
  // Where the repeating elements in the tile came from, or null if it holds none.
  const std::byte* held_;
};

}  // namespace pullback::kernels
