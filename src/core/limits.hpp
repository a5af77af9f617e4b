// Checking against the limits in force.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pullback/limits.hpp"

namespace pullback {

/// Each throws a LimitError that names the value and the limit.
void check_rank(std::size_t rank);
void check_nesting(std::int64_t depth);
void check_nodes(std::int64_t count);
/// Whether so many more bytes would fit. It takes nothing.
void check_memory(std::size_t bytes);

/// Counts bytes against the limit for as long as it lives.
class MemoryCharge {
 public:
  explicit MemoryCharge(std::size_t bytes);
  ~MemoryCharge();
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;

 private:
  std::int64_t bytes_;
};

}  // namespace pullback
