#include "runtime/arena_guard.hpp"

#include <algorithm>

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

Kernel confined(Kernel kernel, std::vector<std::span<const std::byte>> parts) {
  return [kernel = std::move(kernel), parts = std::move(parts)](const Buffers& buffers) {
    std::ranges::for_each(parts, allow);
    try {
      kernel(buffers);
    } catch (...) {
      std::ranges::for_each(parts, forbid);
      throw;
    }
    std::ranges::for_each(parts, forbid);
  };
}

}  // namespace pullback
