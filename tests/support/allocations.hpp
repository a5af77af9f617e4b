// Counting heap allocations, and making them fail.
#pragma once

#include <cstdint>
#include <functional>

namespace pullback::testing {

/// How often `operator new` is called, on any thread, while `body` runs.
std::int64_t count_allocations(const std::function<void()>& body);

/// Runs `body`, in which call number `index` of `operator new` finds no memory.
void with_failing_allocation(std::int64_t index, const std::function<void()>& body);

}  // namespace pullback::testing
