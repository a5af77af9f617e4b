// A tensor as seen from one of its axes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// A dense tensor of shape [outer, extent, inner]. Channels-last data has inner = 1.
struct AroundAxis {
  std::int64_t outer;
  std::int64_t extent;
  std::int64_t inner;
};

/// A kernel and the scratch memory that each of its calls needs.
struct ScratchKernel {
  Kernel run;
  std::size_t scratch_bytes = 0;
};

}  // namespace pullback::kernels
