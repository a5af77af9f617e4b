#include "pullback/interpreter.hpp"

#include <algorithm>
#include <mutex>

#include "core/fail.hpp"
#include "core/lru_cache.hpp"
#include "core/thread_pool.hpp"
#include "graph/symbols.hpp"
#include "runtime/plan.hpp"

namespace pullback {

struct Interpreter::Impl {
  struct CachedPlan {
    Signature signature;
    std::vector<Ints> shapes;
    Plan plan;
  };

  std::shared_ptr<GraphData> graph;
  InterpreterOptions options;
  LruCache<CachedPlan> plans{options.cached_plans};
  /// An observer may run the interpreter too.
  std::recursive_mutex running = {};
};

Interpreter::Interpreter(const Graph& graph, const InterpreterOptions& options)
    : impl_(new Impl{Access::shared(graph), options}) {
  if (options.threads == 0) impl_->options.threads = available_threads();
  reserve_threads(impl_->options.threads);
}

Interpreter::Interpreter(Interpreter&&) noexcept = default;
Interpreter& Interpreter::operator=(Interpreter&&) noexcept = default;
Interpreter::~Interpreter() = default;

Plan Interpreter::prepare(const Signature& signature) try {
  return Plan(std::make_shared<Plan::Impl>(impl_->graph, signature, impl_->options));
} catch (...) {
  rethrow_to_user();
}

Tensor Interpreter::run(Var output, const Feeds& feeds) try {
  return std::move(run({output}, feeds).front());
} catch (...) {
  rethrow_to_user();
}

std::vector<Tensor> Interpreter::run(const std::vector<Var>& outputs, const Feeds& feeds,
                                     const std::vector<Update>& updates) try {
  std::vector<Var> inputs;
  std::vector<Tensor> values;
  for (const auto& [input, value] : feeds) {
    inputs.push_back(input);
    values.push_back(value);
  }
  const auto matches = [&](const Impl::CachedPlan& each) {
    return each.signature.outputs == outputs && each.signature.inputs == inputs &&
           each.signature.updates == updates &&
           std::ranges::equal(each.shapes, values, {}, {}, &Tensor::shape);
  };
  const auto plan = [&] {
    for (const Var input : inputs) require_input(impl_->graph->self, input);
    const Signature signature{inputs, bind_dims(feeds), outputs, updates};
    Impl::CachedPlan entry{signature, {}, prepare(signature)};
    for (const Tensor& value : values) entry.shapes.push_back(value.shape());
    return entry;
  };
  const std::scoped_lock turn(impl_->running);
  std::vector<Tensor> results = Plan(impl_->plans.get(matches, plan).plan).run(values);
  if (impl_->options.cached_plans == 0) impl_->plans.clear();
  return results;
} catch (...) {
  rethrow_to_user();
}

Bindings bind_dims(const Feeds& feeds) {
  std::vector<ShapeMatch> matches;
  for (const auto& [input, value] : feeds) {
    require_feed_dtype(input, value);
    matches.push_back({input, to_shape(value.shape())});
  }
  return match_shapes(matches);
}

}  // namespace pullback
