// A graph with concrete input shapes, lowered and planned. Where a shape depends on a value, the
// program stops, and continues with one that is planned for that value.
#pragma once

#include "core/lru_cache.hpp"
#include "runtime/segment.hpp"

namespace pullback {

class Program {
 public:
  /// The segment that computes the outputs, whose shapes it knows, and the inputs to run it on.
  struct Ending {
    Segment& segment;
    const void* const* inputs;
  };

  /// All leaves of `model` are inputs or constants.
  Program(Graph model, std::vector<Replacement> replacements, PlanContext context);

  /// Runs all segments but the last.
  Ending start(const void* const* inputs);

  std::size_t arena_bytes() const { return shared_bytes() + held_bytes(); }
  /// For an `LruCache`, by the memory that it holds beside the shared arena.
  double share_of_cache() const;
  std::vector<KernelCall> calls() const;
  bool is_complete() const { return setting_count_ == 0; }
  std::string describe() const;

 private:
  struct Continuation {
    std::vector<Tensor> settings;
    std::unique_ptr<Program> program;
  };

  std::size_t shared_bytes() const;
  std::size_t held_bytes() const;
  void find_frontier();
  Program& continuation();
  Continuation plan_continuation() const;

  PlanContext context_;
  std::vector<Replacement> replacements_;
  std::size_t input_count_;
  std::optional<Segment> head_;

  // The rest is for a program that stops.
  std::optional<Graph> graph_;
  /// What the head computes for the rest: the settings that stopped it, then other values.
  std::vector<Var> frontier_;
  std::size_t setting_count_ = 0;
  std::vector<Tensor> frontier_values_;
  std::vector<void*> frontier_pointers_;
  /// The program's own inputs, then the frontier's other values.
  std::vector<const void*> continuation_inputs_;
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
