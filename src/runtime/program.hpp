// An outline, planned for the sizes of its symbols. Where a shape depends on a value, the program
// stops, and continues with one that is planned for that value.
#pragma once

#include "core/lru_cache.hpp"
#include "runtime/segment.hpp"

namespace pullback {

class Program {
 public:
  /// The program that computes the outputs, whose shapes it knows, and the inputs to run it on.
  struct Ending {
    Program& program;
    const void* const* inputs;

    void finish(void* const* outputs) const { program.segment_->run(inputs, outputs); }
  };

  /// So many `rules` have fired on the outline.
  Program(std::shared_ptr<const Outline> outline, Bindings dims, PlanContext context,
          std::int64_t rules = 0);

  /// Runs all programs but the last.
  Ending start(const void* const* inputs);

  /// For one that is complete.
  const BoundRoutine::Result& output(std::size_t index) const { return *outputs_[index]; }
  bool is_in_place(std::size_t output) const { return segment_->is_in_place(output); }

  std::size_t arena_bytes() const { return shared_bytes() + held_bytes(); }
  /// For an `LruCache`, by the memory that it holds beside the shared arena.
  double share_of_cache() const;
  std::vector<KernelCall> calls() const;
  bool is_complete() const { return !stop_; }
  std::string describe() const;

 private:
  class Linker;
  /// An input that is a value of the outline, or else one that a stopped routine has left.
  struct Input {
    std::size_t value;
    /// Unless the outline has it as an input.
    const BoundRoutine::Result* type = nullptr;
  };
  struct Continuation {
    std::vector<Tensor> settings;
    std::unique_ptr<Program> program;
  };
  struct Stop {
    std::size_t part;
    const BoundRoutine* routine;
    /// The weights of the routine's inputs, and where the continuation has those inputs.
    Weights weights;
    std::vector<std::size_t> positions;
    /// The segment's outputs: the settings, then what the continuation takes after our inputs.
    std::vector<Tensor> values = {};
    std::vector<void*> pointers = {};
    std::vector<Input> next_inputs = {};
    std::vector<const void*> next_pointers = {};
  };

  Program(const Program& before, std::span<const Tensor> settings);

  std::size_t shared_bytes() const;
  std::size_t held_bytes() const;
  Program& continuation();

  std::shared_ptr<const Outline> outline_;
  Bindings dims_;
  PlanContext context_;
  std::vector<Input> inputs_;
  std::vector<std::shared_ptr<const BoundRoutine>> routines_;
  /// Of the routines that were planned for it.
  std::size_t footprint_ = 0;
  std::vector<const BoundRoutine::Result*> outputs_;
  std::optional<Segment> segment_;
  std::optional<Stop> stop_;
  LruCache<Continuation> continuations_{context_.options.cached_plans};
};

/// A body, or a lowered part of one, that runs as calls of kernels.
struct PlannedBody {
  Kernel kernel;
  std::vector<KernelCall> calls;
  std::size_t arena_bytes = 0;
};

PlannedBody plan_body(const Graph& body, const InterpreterOptions& options);

/// For `Binding::compile`.
CompiledBody compile_body(const Graph& body, const InterpreterOptions& options);

}  // namespace pullback
