// What training and evaluation share: values that are computed again for each batch.
#pragma once

#include <span>
#include <vector>

#include "runtime/plan_cache.hpp"

namespace pullback {

/// Outputs and updates of a graph, with a plan for each of the latest batch shapes.
class Objective {
 public:
  Objective(std::vector<Var> inputs, const std::vector<Var>& outputs, std::vector<Update> updates,
            const InterpreterOptions& options);

  /// What a batch holds.
  const std::vector<Var>& inputs() const { return inputs_; }

  /// Checks a batch and plans for its shapes, unless that has been done.
  PreparedPlan& prepare(std::span<const Tensor> batch);

  /// The outputs, which the next run overwrites. Known shapes cost no allocation.
  std::span<const Tensor> run(std::span<const Tensor> batch) { return run(prepare(batch), batch); }
  /// The same, with what `prepare` gave for this batch.
  std::span<const Tensor> run(PreparedPlan& plan, std::span<const Tensor> batch);

 private:
  std::vector<Var> inputs_, outputs_;
  std::vector<Update> updates_;
  PlanCache plans_;
  std::shared_ptr<PreparedPlan> latest_;
  std::vector<Tensor> results_;
};

}  // namespace pullback
