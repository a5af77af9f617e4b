// Philox4x32-10 (Salmon et al., 2011): random bits as a pure function of a key and a counter, so
// that any element can be drawn on any thread.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace pullback {

/// 128 random bits.
struct RandomBits {
  std::uint64_t first, second;

  /// In [0, 1).
  double uniform() const { return static_cast<double>(first >> 11) * 0x1p-53; }

  /// Standard normal, by Box and Muller's transform.
  double normal() const {
    const double angle = 2 * std::numbers::pi * RandomBits{second, 0}.uniform();
    return std::sqrt(-2 * std::log(1 - uniform())) * std::cos(angle);
  }
};

/// The bits at `index` of one of the key's streams.
inline RandomBits philox(std::uint64_t key, std::uint64_t stream, std::uint64_t index) {
  const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
  const auto high = [](std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32); };
  std::array<std::uint32_t, 4> counter = {low(index), high(index), low(stream), high(stream)};
  std::uint32_t key0 = low(key);
  std::uint32_t key1 = high(key);
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9U, key1 += 0xBB67AE85U) {
    const std::uint64_t a = std::uint64_t{0xD2511F53U} * counter[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57U} * counter[2];
    counter = {high(b) ^ counter[1] ^ key0, low(b), high(a) ^ counter[3] ^ key1, low(a)};
  }
  return {std::uint64_t{counter[1]} << 32 | counter[0],
          std::uint64_t{counter[3]} << 32 | counter[2]};
}

/// The key of a node's draws, from a seed and a step.
inline std::uint64_t key_of_stream(const std::uint64_t* random_key, std::int64_t stream) {
  return philox(random_key[0], static_cast<std::uint64_t>(stream), random_key[1]).first;
}

/// The stream of a name (FNV-1a), the same on every platform.
inline std::uint64_t stream_of(std::string_view name) {
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
  return hash;
}

}  // namespace pullback
