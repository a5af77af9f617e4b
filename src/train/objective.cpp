#include "train/objective.hpp"

#include "core/fail.hpp"

namespace pullback {

Objective::Objective(std::vector<Var> inputs, const std::vector<Var>& outputs,
                     std::vector<Update> updates, const InterpreterOptions& options)
    : inputs_(std::move(inputs)),
      outputs_(outputs),
      updates_(std::move(updates)),
      plans_(Access::shared(outputs.front().graph()), with_threads(options)),
      results_(outputs.size()) {}

PreparedPlan& Objective::prepare(std::span<const Tensor> batch) try {
  if (batch.size() != inputs().size()) {
    std::vector<std::string> names;
    for (const Var input : inputs()) names.push_back('"' + input.name() + '"');
    fail("a batch has one tensor per input ({}), but this one has {}.",
         names.empty() ? "none" : list_in_words(names, "and"), batch.size());
  }
  latest_ = plans_.get(inputs_, batch, outputs_, updates_);
  return *latest_;
} catch (...) {
  rethrow_to_user();
}

std::span<const Tensor> Objective::run(PreparedPlan& plan, std::span<const Tensor> batch) try {
  plan.run(batch, results_);
  return results_;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
