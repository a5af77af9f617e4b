// Places buffers in one block of memory, reusing the space of those that have died.
#pragma once

#include <cstddef>
#include <map>
#include <set>

namespace pullback {

/// Best fit over a free list whose neighbours merge, so a plan of n buffers costs n log n.
class ArenaLayout {
 public:
  /// The offset of a new aligned buffer.
  std::size_t allocate(std::size_t bytes);
  void release(std::size_t offset, std::size_t bytes);
  /// The size that the block needs.
  std::size_t size() const { return size_; }

 private:
  using Gaps = std::map<std::size_t, std::size_t>;
  void add_gap(std::size_t offset, std::size_t bytes);
  Gaps::iterator remove_gap(Gaps::iterator gap);

  /// Offset to length, and the same gaps as (length, offset).
  Gaps gaps_;
  std::set<std::pair<std::size_t, std::size_t>> gaps_by_length_;
  std::size_t size_ = 0;
};

}  // namespace pullback
