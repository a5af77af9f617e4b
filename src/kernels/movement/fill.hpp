// Repeats one element through memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace pullback::kernels {

/// `fill_whole_chunks` writes in multiples of this many bytes.
inline constexpr std::int64_t fill_chunk = 32;

/// Writes at least `count` copies of an element of `size` bytes, and less than a chunk more.
/// Unlike std::fill, it compiles to vector stores at -O2.
template <std::int64_t size>
void fill_whole_chunks(const std::byte* element, std::byte* target, std::int64_t count) {
  std::uint64_t word = 0;
  for (std::int64_t at = 0; at < 8; at += size) {
    std::memcpy(reinterpret_cast<std::byte*>(&word) + at, element, size);
  }
  const std::uint64_t pair[] = {word, word};
  for (std::int64_t at = 0; at < count * size; at += fill_chunk) {
    std::memcpy(target + at, pair, sizeof pair);
    std::memcpy(target + at + sizeof pair, pair, sizeof pair);
  }
}

}  // namespace pullback::kernels
