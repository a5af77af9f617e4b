// Element-wise work that a kernel does on its output while that is still in cache.
#pragma once

#include "pullback/kernel.hpp"

namespace pullback::kernels {

using pullback::Epilogue;

inline void run_epilogue(const Epilogue& epilogue, void* values, std::int64_t count) {
  epilogue(values, count);
}

}  // namespace pullback::kernels
