// What the machine can do at best, measured without the library.
#pragma once

#include <cstddef>

namespace pullback::bench {

// The float32 GFLOP/s of so many threads that do nothing but multiply-add in registers.
double peak_gflops(int threads);

// The median milliseconds that so many threads take to copy a share each, over `seconds`: with
// memcpy or with streaming stores, whichever is faster.
double copy_ms(std::byte* to, const std::byte* from, std::size_t bytes, int threads,
               double seconds);

// Does `rounds` rounds of independent multiply-adds in the widest vectors, and returns the FLOPs.
double multiply_add(int rounds);

// Copies whole cache lines, writing past the caches.
void streaming_copy(std::byte* to, const std::byte* from, std::size_t bytes);

}  // namespace pullback::bench
