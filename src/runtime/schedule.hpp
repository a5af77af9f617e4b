// The order of a legal graph's kernel calls, and the buffers between them.
#pragma once

#include <limits>

#include "pullback/op_def.hpp"

namespace pullback {

struct Schedule {
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  struct Buffer {
    enum class Place : std::uint8_t { arena, input, output, constant };
    Place place;
    std::size_t bytes;
    /// The position of an input or output; in the arena, the offset once that is assigned.
    std::size_t index = 0;
    /// The value of a constant.
    Tensor value = {};
    /// It depends on nothing but constants and weights that this plan leaves alone.
    bool invariant = false;
  };

  struct Call {
    Node node;
    /// Buffers; `none` for an absent input.
    std::vector<std::size_t> inputs, outputs;
    /// Unary element-wise nodes that run inside this call.
    std::vector<Node> epilogue;
  };

  std::vector<Buffer> buffers;
  /// The first `prologue` calls are invariant. They run only when weights have changed.
  std::vector<Call> calls;
  std::size_t prologue = 0;
  /// The buffer of each output. One whose place is not that output is copied at the end.
  std::vector<std::size_t> outputs;
};

/// Schedules what `outputs` need. Views share buffers. If `optimize` is set, activations join the
/// call before them and invariant calls move to the prologue.
Schedule make_schedule(const Graph& graph, std::span<const Var> outputs,
                       const std::vector<bool>& invariant_inputs, bool optimize);

struct MemoryPlan {
  std::size_t arena_bytes;
  /// The offset of each call's scratch.
  std::vector<std::size_t> scratch;
};

/// Gives each arena buffer its offset. A call overwrites an input that dies with it, where it may.
MemoryPlan plan_memory(Schedule& schedule, std::span<const std::size_t> scratch_bytes);

}  // namespace pullback
