// What ops share that treat each channel of x on its own, in either layout.
#pragma once

#include "kernels/tiling/axis.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/reduce.hpp"

namespace pullback::ops {

/// The channel axis of the node's first input, by its attribute `layout`.
std::int64_t channel_axis(const Node& op);

/// The first input as a kernel sees it from that axis.
kernels::AroundAxis around_channels(const Node& op);

/// Throws unless the inputs from `first` on have one value per channel.
void require_channel_vectors(const Node& op, std::size_t first);

/// A vector with one value per channel, shaped to broadcast to the first input.
Var per_channel(const Node& op, Var vector);

/// Reduces all axes but the channels.
ReduceOptions over_channel(const Node& op);

/// How many elements each channel has.
Dim channel_size(const Node& op);

/// The vmap rule of an op that treats each channel alone: the examples are more channels.
Results map_channels(const Batching& op);

/// Both layouts, ranks 2 to 4 and an empty batch: `tensors` operands of one shape, then `vectors`
/// positive ones with a value per channel.
Samples channel_samples(Sampler& make, int tensors, int vectors);

}  // namespace pullback::ops
