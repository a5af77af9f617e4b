// When a result is better written past the caches. An ordinary store first reads the line that it
// is about to overwrite, which is a third of a copy's traffic.
#pragma once

#include <cstdint>

namespace pullback::kernels {

inline constexpr std::int64_t cache_line = 64;

/// Whether a kernel that reads and writes so many bytes would push its own result out of a usual
/// last-level cache. The size that the system reports is of no use in a virtual machine.
constexpr bool outgrows_cache(std::int64_t bytes) { return bytes >= std::int64_t{32} << 20; }

/// Streaming is slow unless it fills whole lines.
inline bool fills_lines(const void* start, std::int64_t run_bytes) {
  return reinterpret_cast<std::uintptr_t>(start) % cache_line == 0 && run_bytes % cache_line == 0;
}

}  // namespace pullback::kernels
