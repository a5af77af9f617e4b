// A program together with the user's graph: feeds, stored values and updates.
#pragma once

#include <atomic>

#include "graph/data.hpp"
#include "runtime/program.hpp"

namespace pullback {

struct PreparedPlan {
  PreparedPlan(std::shared_ptr<GraphData> source, Signature wanted,
               const InterpreterOptions& settings, std::shared_ptr<SharedArena> arena);

  /// Whether the tensors have the dtypes and shapes of its inputs.
  bool fits(std::span<const Tensor> inputs) const;
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs);

  std::shared_ptr<GraphData> graph;
  Signature signature;
  InterpreterOptions options;
  std::unique_ptr<Program> program;

 private:
  struct Stored {
    std::shared_ptr<detail::Storage> storage;
    bool is_updated;
  };

  void build();
  bool is_outdated() const;
  std::vector<Update> all_updates() const;
  /// Returns the copies that stand in for some of the feeds, which must outlast the run.
  std::vector<Tensor> take_inputs(std::span<const Tensor> inputs);
  void take_outputs(const Segment& last, std::span<const Tensor> inputs, std::span<Tensor> outputs);

  std::shared_ptr<SharedArena> arena_;
  std::atomic<bool> is_running_ = false;
  std::uint64_t revision_ = 0;
  /// Those that the program has copied or folded. A graph that shares them may train them.
  std::vector<std::shared_ptr<const detail::Storage>> named_constants_;
  std::uint64_t constants_version_ = 0;
  std::vector<Ints> input_shapes_;
  /// The program's inputs are the feeds, then these.
  std::vector<Stored> stored_;
  /// Its outputs are the signature's, then the next values of these.
  std::vector<Update> updates_;
  std::vector<const void*> input_pointers_;
  std::vector<void*> output_pointers_;
};

struct Plan::Impl : PreparedPlan {
  using PreparedPlan::PreparedPlan;
};

/// Throws unless `variable` is an input of the graph.
void require_input(const Graph& graph, Var variable);

/// Throws unless the value has the input's dtype, and has not been moved from.
void require_feed_dtype(Var input, const Tensor& value);

}  // namespace pullback
