// Counting heap allocations.
#pragma once

#include <cstdint>
#include <functional>

namespace pullback::testing {

/// How often `operator new` is called, on any thread, while `body` runs.
std::int64_t count_allocations(const std::function<void()>& body);

}  // namespace pullback::testing
