// A straight run of bound kernels in one arena.
#pragma once

#include "pullback/interpreter.hpp"
#include "runtime/schedule.hpp"

namespace pullback {

class Segment {
 public:
  struct Output {
    DType dtype;
    Ints shape;
  };

  /// Plans `outputs` of a legal graph. It takes one pointer per input of the graph.
  Segment(const Graph& graph, std::span<const Var> outputs,
          const std::vector<bool>& invariant_inputs, const InterpreterOptions& options);

  /// `weights` changes whenever an invariant input does.
  void run(const void* const* inputs, void* const* outputs, std::uint64_t weights);

  const std::vector<Output>& outputs() const { return outputs_; }
  std::size_t arena_bytes() const { return arena_bytes_; }
  std::string describe() const;

 private:
  struct Step {
    Kernel kernel;
    Buffers buffers;
    KernelCall call;
  };
  /// An entry of `pointers_` that each run sets to one of the caller's.
  struct Patch {
    std::size_t slot, position;
  };
  struct FinalCopy {
    std::size_t slot, position, bytes;
  };

  Step bind(const Schedule::Call& call, const InterpreterOptions& options,
            std::size_t& scratch_bytes);
  std::size_t add_pointer(const Schedule& schedule, std::size_t buffer);

  std::vector<Step> steps_;
  std::size_t prologue_ = 0;
  std::optional<std::uint64_t> prologue_weights_;
  /// The inputs and outputs of all steps, then the sources of the final copies.
  std::vector<void*> pointers_;
  std::vector<Patch> input_patches_, output_patches_;
  std::vector<FinalCopy> final_copies_;
  std::vector<Tensor> constants_;
  std::shared_ptr<std::byte> arena_;
  std::size_t arena_bytes_ = 0;
  std::vector<Output> outputs_;
};

}  // namespace pullback
