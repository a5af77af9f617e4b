#include "runtime/plan_cache.hpp"

#include "core/thread_pool.hpp"

namespace pullback {

PlanCache::PlanCache(std::shared_ptr<GraphData> graph, const InterpreterOptions& options,
                     bool may_append)
    : context_{options, detail::DerivedValues::of(*graph)},
      blueprints_(std::make_shared<Blueprints>(std::move(graph), options)),
      may_append_(may_append) {}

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
      require_input(blueprints_->graph().self, inputs[i]);
      feeds.push_back({inputs[i], values[i]});
    }
    return std::make_shared<PreparedPlan>(
        blueprints_, Signature{inputs, bind_dims(feeds), outputs, updates}, context_, may_append_);
  };
  if (context_.options.cached_plans == 0) return plan();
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
