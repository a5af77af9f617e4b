// A program together with the user's graph: feeds, stored values and updates.
#pragma once

#include <atomic>

#include "runtime/blueprint.hpp"
#include "runtime/program.hpp"

namespace pullback {

struct PreparedPlan {
  /// If it `may_append`, its caller leaves it to the plan where the outputs lie.
  PreparedPlan(std::shared_ptr<Blueprints> blueprints, Signature wanted, PlanContext context,
               bool may_append);

  /// Whether the tensors have the dtypes and shapes of its inputs.
  bool fits(std::span<const Tensor> inputs) const;
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs);

  Signature signature;
  std::unique_ptr<Program> program;

 private:
  struct Growth {
    const Appending* appending;
    std::int64_t length, capacity;
  };

  void build();
  /// Returns the copies that stand in for some of the feeds, which must outlast the run.
  std::vector<Tensor> take_inputs(std::span<const Tensor> inputs);
  void extend(std::span<const Tensor> inputs, std::span<Tensor> outputs);
  void take_outputs(const Program& last, std::span<const Tensor> inputs, std::span<Tensor> outputs);

  std::shared_ptr<Blueprints> blueprints_;
  std::shared_ptr<const Blueprint> blueprint_;
  PlanContext context_;
  bool may_append_;
  std::atomic<bool> is_running_ = false;
  std::vector<Ints> input_shapes_;
  std::vector<Growth> growths_;
  /// By input, and then by output: whether it is in one of those.
  std::vector<bool> grows_;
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
