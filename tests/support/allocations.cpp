// Replaces operator new and delete for single objects. A sanitizer's runtime has its own of each
// form, so none can be left to call another.
#include "support/allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> allocations = 0;
std::atomic<std::int64_t> failing_allocation = -1;
constexpr std::align_val_t usual_alignment{__STDCPP_DEFAULT_NEW_ALIGNMENT__};

}  // namespace

void* operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  if (allocations++ == failing_allocation) return nullptr;
  void* memory = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  return posix_memalign(&memory, boundary, std::max<std::size_t>(bytes, 1)) == 0 ? memory : nullptr;
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* memory = operator new(bytes, alignment, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* operator new(std::size_t bytes) { return operator new(bytes, usual_alignment); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return operator new(bytes, usual_alignment, std::nothrow);
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

namespace pullback::testing {

std::int64_t count_allocations(const std::function<void()>& body) {
  const std::int64_t before = allocations;
  body();
  return allocations - before;
}

void with_failing_allocation(std::int64_t index, const std::function<void()>& body) {
  struct Restore {
    ~Restore() { failing_allocation = -1; }
  } const restore;
  failing_allocation = allocations + index;
  body();
}

}  // namespace pullback::testing
