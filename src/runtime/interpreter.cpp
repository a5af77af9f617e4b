#include "pullback/interpreter.hpp"

#include <mutex>

#include "core/fail.hpp"
#include "graph/symbols.hpp"
#include "runtime/plan_cache.hpp"

namespace pullback {

struct Interpreter::Impl {
  PlanCache plans;
  /// An observer may run the interpreter too.
  std::recursive_mutex running = {};
};

Interpreter::Interpreter(const Graph& graph, const InterpreterOptions& options)
    : impl_(new Impl{{Access::shared(graph), with_threads(options), true}}) {}

Interpreter::Interpreter(Interpreter&&) noexcept = default;
Interpreter& Interpreter::operator=(Interpreter&&) noexcept = default;
Interpreter::~Interpreter() = default;

Plan Interpreter::prepare(const Signature& signature) try {
  return Plan(std::make_shared<Plan::Impl>(impl_->plans.blueprints(), signature,
                                           impl_->plans.new_context(), false));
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
  std::vector<Tensor> results(outputs.size());
  const std::scoped_lock turn(impl_->running);
  impl_->plans.get(inputs, values, outputs, updates)->run(values, results);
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
