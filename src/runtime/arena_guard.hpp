// Lets AddressSanitizer see inside an arena, which to it is one block.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pullback/kernel.hpp"

#if defined(__SANITIZE_ADDRESS__)
#define PULLBACK_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define PULLBACK_ADDRESS_SANITIZER
#endif
#endif

namespace pullback {

#ifdef PULLBACK_ADDRESS_SANITIZER
inline constexpr bool guards_arenas = true;
#else
inline constexpr bool guards_arenas = false;
#endif

/// The bytes after each buffer that belong to no other, so that an overrun cannot reach one.
inline constexpr std::size_t arena_red_zone = guards_arenas ? 64 : 0;

/// Makes any access to this memory a fault, or allows it again.
void forbid(std::span<const std::byte> memory);
void allow(std::span<const std::byte> memory);

struct ArenaPart {
  std::size_t offset, bytes;
};

/// The kernel, allowed into these parts of a forbidden arena for as long as it runs. It finds the
/// arena by its scratch.
Kernel confined(Kernel kernel, std::size_t scratch_offset, std::vector<ArenaPart> parts);

}  // namespace pullback
