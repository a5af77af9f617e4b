#include "core/memory.hpp"

#include <algorithm>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "core/fail.hpp"
#include "core/format.hpp"
#include "core/limits.hpp"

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

class Block {
 public:
  explicit Block(std::size_t bytes)
      : charge_(bytes), memory_(::operator new(bytes, alignment, std::nothrow)) {
    if (memory_ == nullptr)
      throw LimitError(Limit::system,
                       fmt::format("out of memory: the system refused {} bytes.", bytes));
    prefer_huge_pages(memory_, bytes);
  }
  ~Block() { ::operator delete(memory_, alignment); }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  std::byte* data() const { return static_cast<std::byte*>(memory_); }

 private:
  static constexpr std::align_val_t alignment{memory_alignment};
  MemoryCharge charge_;
  void* memory_;
};

}  // namespace

std::shared_ptr<std::byte> allocate_aligned(std::size_t bytes) {
  const auto block = std::make_shared<Block>(bytes);
  return {block, block->data()};
}

std::size_t dense_bytes(DType dtype, std::span<const std::int64_t> shape) {
  check_rank(shape.size());
  // Zeros are left out of the check, so that no product of some of the extents overflows either.
  auto bytes = static_cast<std::int64_t>(size_of(dtype));
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      fail("{}{} {}.", dtype, Ints(shape.begin(), shape.end()),
           extent < 0 ? "has a negative extent" : "is too large to address");
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : static_cast<std::size_t>(bytes);
}

}  // namespace pullback
