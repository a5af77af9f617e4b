// The plans for the shapes that have been run lately.
#pragma once

#include "runtime/plan.hpp"

namespace pullback {

/// Its plans share one arena, so only one thread may use them at a time.
class PlanCache {
 public:
  /// `options.threads` is not 0. If the plans `may_append`, each run must be given new outputs.
  PlanCache(std::shared_ptr<GraphData> graph, const InterpreterOptions& options,
            bool may_append = false);

  /// For a plan that may run at the same time as those in the cache.
  const std::shared_ptr<Blueprints>& blueprints() const { return blueprints_; }
  PlanContext new_context() const { return {context_.options, context_.derived}; }

  /// The plan for one value per input, made now if their shapes are new. Finding one allocates
  /// nothing.
  std::shared_ptr<PreparedPlan> get(const std::vector<Var>& inputs, std::span<const Tensor> values,
                                    const std::vector<Var>& outputs,
                                    const std::vector<Update>& updates);

 private:
  PlanContext context_;
  std::shared_ptr<Blueprints> blueprints_;
  bool may_append_;
  LruCache<std::shared_ptr<PreparedPlan>> plans_{context_.options.cached_plans};
};

/// The options with a number of threads, which the pool then has.
InterpreterOptions with_threads(InterpreterOptions options);

}  // namespace pullback
