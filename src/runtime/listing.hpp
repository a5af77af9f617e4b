// The calls of several routines as one list, over one set of buffers.
#pragma once

#include "runtime/routine.hpp"

namespace pullback {

struct Listing {
  static constexpr std::size_t none = Schedule::none;
  using Place = Schedule::Buffer::Place;

  struct Buffer {
    Place place;
    std::size_t bytes;
    /// The position of an input or output; in the arena, the offset once that is assigned.
    std::size_t index = 0;
    /// That of a constant or a derived value.
    const void* memory = nullptr;
    bool invariant = false;
  };
  struct Call {
    const BoundRoutine::Call* bound;
    const Outline::Part* part;
    /// Where its buffers begin in `operands`.
    std::size_t first;
    /// In the prologue: where its results are kept, if they are.
    detail::DerivedValue* value = nullptr;
    std::size_t scratch_offset = 0;
  };

  std::vector<Buffer> buffers;
  std::vector<std::size_t> operands;
  /// The calls of the prologue, which run only when these weights have changed, and the others.
  std::vector<Call> prologue, calls;
  Weights weights;
  /// So many calls at the end overwrite inputs.
  std::size_t overwriting = 0;
  /// The buffer of each output. One whose place is not that output is copied at the end.
  std::vector<std::size_t> outputs;
  /// By output: whether it may be given the memory of the input that it replaces. The calls that
  /// write those come last and cannot fail, so a run that throws has overwritten nothing.
  std::vector<bool> in_place;

  std::span<const std::size_t> buffers_of(const Call& call) const {
    return std::span(operands).subspan(call.first, call.bound->buffers.size());
  }
  std::span<const std::size_t> inputs_of(const Call& call) const {
    return buffers_of(call).first(call.bound->inputs);
  }
  std::span<const std::size_t> outputs_of(const Call& call) const {
    return buffers_of(call).subspan(call.bound->inputs);
  }
  bool may_overwrite(const Call& call, std::size_t output, std::size_t input) const;

  std::size_t add(const Buffer& buffer);
  /// Appends the calls of a routine on those buffers, and gives the buffers of its results.
  std::vector<std::size_t> add(const BoundRoutine& routine, std::size_t use,
                               const Outline::Part& part, std::span<const std::size_t> inputs);
  void add_output(std::size_t buffer);
  /// Moves the calls that cannot fail and can overwrite an input with its next value to the end.
  /// The first buffers are the inputs.
  void defer(std::span<const Replacement> replacements);
};

/// Gives each buffer in the arena its offset, and each call its scratch. A call overwrites an input
/// that dies with it, where it may. Returns the size of the arena.
std::size_t place_in_arena(Listing& listing);

}  // namespace pullback
