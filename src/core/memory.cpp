#include "core/memory.hpp"

#include <algorithm>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "core/fail.hpp"
#include "core/format.hpp"

namespace pullback {
namespace {

// Huge pages save most page faults and address translations. Only whole ones inside the block are
// asked for, so they cost no memory beside it. It is advice: a system without them ignores it.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, memory, bytes) != nullptr)
    madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

}  // namespace

std::shared_ptr<std::byte> allocate_aligned(std::size_t bytes) {
  constexpr std::align_val_t alignment{memory_alignment};
  void* memory = ::operator new(bytes, alignment, std::nothrow);
  if (memory == nullptr) fail("out of memory: could not allocate {} bytes.", bytes);
  prefer_huge_pages(memory, bytes);
  return {static_cast<std::byte*>(memory), [](std::byte* p) { ::operator delete(p, alignment); }};
}

std::size_t dense_bytes(DType dtype, const Ints& shape) {
  // Zeros are left out of the check, so that no product of some of the extents overflows either.
  auto bytes = static_cast<std::int64_t>(size_of(dtype));
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail("{}{} has a negative extent.", dtype, shape);
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      fail("{}{} is too large to address.", dtype, shape);
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : static_cast<std::size_t>(bytes);
}

}  // namespace pullback
