#include "runtime/arena_guard.hpp"

#ifdef PULLBACK_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace pullback {

void forbid([[maybe_unused]] std::span<const std::byte> memory) {
#ifdef PULLBACK_ADDRESS_SANITIZER
  __asan_poison_memory_region(memory.data(), memory.size());
#endif
}

void allow([[maybe_unused]] std::span<const std::byte> memory) {
#ifdef PULLBACK_ADDRESS_SANITIZER
  __asan_unpoison_memory_region(memory.data(), memory.size());
#endif
}

Kernel confined(Kernel kernel, std::size_t scratch_offset, std::vector<ArenaPart> parts) {
  return [kernel = std::move(kernel), scratch_offset,
          parts = std::move(parts)](const Buffers& buffers) {
    const auto mark_parts = [&](void (*mark)(std::span<const std::byte>)) {
      for (const auto [offset, bytes] : parts)
        mark({buffers.scratch - scratch_offset + offset, bytes});
    };
    mark_parts(allow);
    try {
      kernel(buffers);
    } catch (...) {
      mark_parts(forbid);
      throw;
    }
    mark_parts(forbid);
  };
}

}  // namespace pullback
