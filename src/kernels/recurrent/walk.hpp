// One direction of a recurrent layer, over float32 and float64: what has to go step by step. The
// products with x, and the gradients of the weights, are left to whole matrix products.
//
// A state is [batch, size]. Other tensors are [time, batch, ...] or [batch, time, ...], with `size`
// elements per step, or that many per gate. Lengths are int64, and may be null. Past a row's length
// nothing is read, and the output, `previous` and the gradients are zero.
#pragma once

#include "kernels/recurrent/cells.hpp"
#include "kernels/tiling/axis.hpp"
#include "kernels/tiling/partition.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

struct WalkShape {
  CellKind cell;
  std::int64_t time, batch, size;
  bool batch_first, reverse;

  bool operator==(const WalkShape&) const = default;
};

/// (projected, weight, lengths, hidden, memory, bias) -> (gates, previous, memo, output, hidden,
/// memory). The weight is the transpose of R in the panels of tiles.hpp. The last three inputs may
/// be null, and `gates` may overwrite `projected`.
ScratchKernel walk_kernel(DType dtype, const WalkShape& shape, int threads);

/// (gates, weight, lengths, d_hidden, d_memory, d_output, previous, memo) -> (d_projected,
/// d_recurrent, d_hidden, d_memory). The weight is R in panels. Cotangents may be null, and
/// `d_output` holds only `output_steps`. `d_projected` may overwrite `gates`. `d_recurrent` is
/// written for the GRU alone, since otherwise it equals `d_projected`.
ScratchKernel walk_back_kernel(DType dtype, const WalkShape& shape, Range output_steps,
                               int threads);

}  // namespace pullback::kernels
