// The plans for the shapes that have been run lately.
#pragma once

#include "runtime/plan.hpp"

namespace pullback {

/// Its plans share one arena, so only one thread may use them at a time.
class PlanCache {
 public:
  /// `options.threads` is not 0.
  PlanCache(std::shared_ptr<GraphData> graph, const InterpreterOptions& options);

  /// The plan for one value per input, made now if their shapes are new. Finding one allocates
  /// nothing.
  std::shared_ptr<PreparedPlan> get(const std::vector<Var>& inputs, std::span<const Tensor> values,
                                    const std::vector<Var>& outputs,
                                    const std::vector<Update>& updates);

 private:
  std::shared_ptr<GraphData> graph_;
  InterpreterOptions options_;
  std::shared_ptr<SharedArena> arena_ = std::make_shared<SharedArena>();
  LruCache<std::shared_ptr<PreparedPlan>> plans_{options_.cached_plans};
};

/// The options with a number of threads, which the pool then has.
InterpreterOptions with_threads(InterpreterOptions options);

}  // namespace pullback
