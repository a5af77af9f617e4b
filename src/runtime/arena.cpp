#include "runtime/arena.hpp"

#include <algorithm>
#include <cstdint>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "runtime/arena_guard.hpp"

namespace pullback {
namespace {

std::size_t padded(std::size_t bytes) {
  return (std::max<std::size_t>(bytes, 1) + arena_red_zone + memory_alignment - 1) /
         memory_alignment * memory_alignment;
}

}  // namespace

std::size_t ArenaLayout::allocate(std::size_t bytes) {
  bytes = padded(bytes);
  if (const auto fit = gaps_by_length_.lower_bound({bytes, 0}); fit != gaps_by_length_.end()) {
    const auto [length, offset] = *fit;
    remove_gap(gaps_.find(offset));
    if (length > bytes) add_gap(offset + bytes, length - bytes);
    return offset;
  }
  // A gap at the end is too short, but it is a start.
  std::size_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;
    remove_gap(std::prev(gaps_.end()));
  }
  if (__builtin_add_overflow(offset, bytes, &size_) || size_ > PTRDIFF_MAX)
    fail("the plan is too large to address.");
  return offset;
}

void ArenaLayout::release(std::size_t offset, std::size_t bytes) {
  bytes = padded(bytes);
  auto after = gaps_.lower_bound(offset);
  if (after != gaps_.end() && after->first == offset + bytes) {
    bytes += after->second;
    after = remove_gap(after);
  }
  if (after != gaps_.begin()) {
    if (const auto before = std::prev(after); before->first + before->second == offset) {
      offset = before->first;
      bytes += before->second;
      remove_gap(before);
    }
  }
  add_gap(offset, bytes);
}

void ArenaLayout::add_gap(std::size_t offset, std::size_t bytes) {
  gaps_.emplace(offset, bytes);
  gaps_by_length_.emplace(bytes, offset);
}

ArenaLayout::Gaps::iterator ArenaLayout::remove_gap(Gaps::iterator gap) {
  gaps_by_length_.erase({gap->second, gap->first});
  return gaps_.erase(gap);
}

}  // namespace pullback
