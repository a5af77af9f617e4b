// Channels-last pooling and its gradients, over float32 and float64.
#pragma once

#include <cstdint>

#include "kernels/tiling/window.hpp"
#include "pullback/dtype.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// x is [batch, input..., channels] and y is [batch, output..., channels]. Every kernel takes the
/// shape of the forward pooling.
struct PoolShape {
  std::int64_t batch;
  std::int64_t channels;
  Window window;
};

// A window's winner is its first NaN, or else the first of its maxima, in row-major order of the
// taps. Padding never wins, so a window of padding alone has no winner.

/// (x) -> y, the winner of each window; without one, -infinity. Also takes the integers, which
/// give their lowest value then.
Kernel max_pool_kernel(DType dtype, const PoolShape& shape);

/// (dy, x) -> dx: at each position, the sum of dy over the windows that it wins.
Kernel max_pool_backward_kernel(DType dtype, const PoolShape& shape);

/// (g, x) -> g, which has the shape of x, at the winner of each window; without one, 0. As a linear
/// map of g, this is the transpose of the backward kernel.
Kernel max_pool_select_kernel(DType dtype, const PoolShape& shape);

/// (x) -> y, the sum of each window over the number of its taps in x or, with `count_padding`, in
/// x and its padding. Taps beyond `pad_after` never count. A window that counts no taps gives 0.
Kernel average_pool_kernel(DType dtype, const PoolShape& shape, bool count_padding);

/// (dy) -> dx, the transpose of the average pool.
Kernel average_pool_backward_kernel(DType dtype, const PoolShape& shape, bool count_padding);

}  // namespace pullback::kernels
