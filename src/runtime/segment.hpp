// A straight run of bound kernels in one arena.
#pragma once

#include "pullback/interpreter.hpp"
#include "runtime/derived_values.hpp"
#include "runtime/shared_arena.hpp"

namespace pullback {

/// What the segments of one plan have in common.
struct PlanContext {
  /// `threads` is not 0.
  InterpreterOptions options;
  std::shared_ptr<detail::DerivedValues> derived;
  std::shared_ptr<SharedArena> arena;
};

class Segment {
 public:
  struct Output {
    DType dtype;
    Ints shape;
    /// Whether it may be given the memory of the input that it replaces.
    bool in_place;
  };

  /// Plans `outputs` of a legal graph. It takes one pointer per input of the graph.
  Segment(const Graph& graph, std::span<const Var> outputs,
          std::span<const Replacement> replacements, const PlanContext& context);

  void run(const void* const* inputs, void* const* outputs);

  const std::vector<Output>& outputs() const { return outputs_; }
  /// Its intermediate values in the arena, and those that register programs hold.
  std::size_t shared_bytes() const { return arena_->bytes(); }
  std::size_t held_bytes() const { return held_bytes_; }
  /// About what it keeps outside the arena, with its constants and its kernels' tables.
  std::size_t footprint() const;
  bool has_bodies() const { return has_bodies_; }
  /// Those of each run, without the prologue.
  std::span<const KernelCall> calls() const;
  std::string describe() const;

 private:
  struct Step {
    Kernel kernel;
    Buffers buffers;
    std::size_t scratch_offset = 0;
  };
  /// What decides whether a step of the prologue has to run.
  struct PrologueStep {
    /// Where its results are kept, if they are.
    std::shared_ptr<detail::DerivedValue> value;
    /// The steps whose results it reads from the arena.
    std::vector<std::size_t> sources;
    bool is_due = false;
  };
  /// An entry of `pointers_` that is set to one of the caller's, or to an offset in the arena.
  struct Patch {
    std::size_t slot, position;
  };
  struct FinalCopy {
    std::size_t slot, position, bytes;
    bool is_in_arena;
  };

  std::vector<void*> plan_prologue(const Schedule& schedule);
  void add_pointer(const Schedule::Buffer& buffer, void* derived);
  void guard_arena(const Schedule& schedule, const MemoryPlan& memory,
                   std::span<const std::size_t> scratch_bytes);
  void move_to(std::byte* arena);
  void run_prologue();
  void run_steps(std::size_t begin, std::size_t end);

  std::vector<Step> steps_;
  /// Once this step has begun, stored values change, so the run must go on to its end.
  std::size_t first_overwriting_;
  std::vector<KernelCall> descriptions_;
  std::shared_ptr<detail::DerivedValues> derived_;
  std::vector<PrologueStep> prologue_;
  std::vector<std::shared_ptr<const detail::Storage>> prologue_weights_;
  std::optional<std::uint64_t> prologue_version_;
  /// The inputs and outputs of all steps, then the sources of the final copies.
  std::vector<void*> pointers_;
  std::vector<Patch> input_patches_, output_patches_, arena_patches_;
  std::vector<FinalCopy> final_copies_;
  std::vector<Tensor> constants_;
  std::optional<SharedArena::Claim> arena_;
  /// Where the arena was in the last run.
  std::byte* base_ = nullptr;
  std::size_t held_bytes_ = 0;
  bool has_bodies_ = false;
  std::vector<Output> outputs_;
};

}  // namespace pullback
