#include "runtime/plan_cache.hpp"

#include "core/thread_pool.hpp"

namespace pullback {

PlanCache::PlanCache(std::shared_ptr<GraphData> graph, const InterpreterOptions& options)
    : graph_(std::move(graph)), options_(options) {}

std::shared_ptr<PreparedPlan> PlanCache::get(const std::vector<Var>& inputs,
                                             std::span<const Tensor> values,
                                             const std::vector<Var>& outputs,
                                             const std::vector<Update>& updates) {
  const auto matches = [&](const std::shared_ptr<PreparedPlan>& each) {
    return each->fits(values) && each->signature.outputs == outputs &&
           each->signature.inputs == inputs && each->signature.updates == updates;
  };
  const auto plan = [&] {
    Feeds feeds;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      require_input(graph_->self, inputs[i]);
      feeds.push_back({inputs[i], values[i]});
    }
    return std::make_shared<PreparedPlan>(
        graph_, Signature{inputs, bind_dims(feeds), outputs, updates}, options_, arena_);
  };
  if (options_.cached_plans == 0) return plan();
  return plans_.get(matches, plan, [](const std::shared_ptr<PreparedPlan>& each) {
    return each->program->share_of_cache();
  });
}

InterpreterOptions with_threads(InterpreterOptions options) {
  if (options.threads == 0) options.threads = available_threads();
  reserve_threads(options.threads);
  return options;
}

}  // namespace pullback
