// The order of a legal graph's kernel calls, and the buffers between them.
#pragma once

#include <limits>

#include "lowering/fusion/pass.hpp"
#include "pullback/op_def.hpp"

namespace pullback {

/// An output that is the next value of an input, both by position.
struct Replacement {
  std::size_t output, input;
};

struct Schedule {
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  struct Buffer {
    enum class Place : std::uint8_t {
      arena,
      input,
      /// Only linking makes one that.
      output,
      constant,
      /// A result of the prologue that runs read, which plans share.
      derived,
      /// Never in memory as a whole: only the call that computes it reads it.
      fused,
    };
    Place place;
    /// The variable that it was made for. Views of that share it.
    Var variable;
    std::size_t bytes;
    /// The position of an input.
    std::size_t index = 0;
    /// It depends on nothing but constants and weights that this plan leaves alone.
    bool invariant = false;
  };

  /// A node with its buffers; `none` for an absent input.
  struct Operation {
    Node node;
    std::vector<std::size_t> inputs, outputs;
  };

  /// An op's own kernel, or one pass, or a kernel with a pass as its epilogue.
  struct Call {
    std::optional<Operation> kernel;
    /// Those of the pass: element-wise loops, movements and reductions. A movement may be part of
    /// several passes.
    std::vector<Operation> loops;
    Pass pass;
    /// The kernel's buffers come first. If only the loops read its result, it writes that where one
    /// of theirs will be.
    std::vector<std::size_t> inputs, outputs;
    /// Pairs of an output and an input that may be the same memory.
    std::vector<std::pair<std::size_t, std::size_t>> overwrites;
  };

  std::vector<Buffer> buffers;
  /// The first `prologue` calls are invariant. They run only when weights have changed.
  std::vector<Call> calls;
  std::size_t prologue = 0;
  /// The buffer of each output.
  std::vector<std::size_t> outputs;

  std::int64_t elements(std::size_t buffer) const {
    return static_cast<std::int64_t>(buffers[buffer].bytes /
                                     size_of(buffers[buffer].variable.dtype()));
  }
};

/// Schedules what `outputs` need. Views share buffers. If `optimize` is set, element-wise ops are
/// fused, and invariant calls move to the prologue. The outputs for which `replaces` is set are the
/// next values of stored variables.
Schedule make_schedule(const Graph& graph, std::span<const Var> outputs,
                       const std::vector<bool>& replaces, bool optimize);

/// Turns operations into the schedule's calls, in an order that is as valid as theirs. Those whose
/// result `replaces` an input stay apart from kernels, which could fail.
void form_calls(Schedule& schedule, std::vector<Schedule::Operation> operations,
                const std::vector<bool>& replaces, bool fuse);

/// Completes a call that has its operations, and the outputs of its pass.
void list_buffers(Schedule& schedule, Schedule::Call& call, bool keeps_kernel_result);

}  // namespace pullback
