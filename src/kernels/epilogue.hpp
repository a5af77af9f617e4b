// Element-wise work that a kernel does on its output while that is still in cache.
#pragma once

#include <vector>

#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// Unary loops that keep the dtype, applied in order and in place. Often empty.
using Epilogue = std::vector<Loop>;

inline void run_epilogue(const Epilogue& epilogue, void* values, std::int64_t count) {
  const void* const input = values;
  for (const Loop loop : epilogue) loop(&input, values, count);
}

}  // namespace pullback::kernels
