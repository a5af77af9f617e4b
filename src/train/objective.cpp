#include "train/objective.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pullback {

Objective::Objective(std::vector<Var> inputs, const std::vector<Var>& outputs,
                     std::vector<Update> updates, const InterpreterOptions& options)
    : interpreter_(outputs.front().graph(), options),
      signature_{.inputs = std::move(inputs), .outputs = outputs, .updates = std::move(updates)},
      results_(outputs.size()) {}

bool Objective::fits(const Prepared& prepared, std::span<const Tensor> batch) const {
  return std::ranges::equal(prepared.shapes, batch, {}, {}, &Tensor::shape) &&
         std::ranges::equal(inputs(), batch, {}, &Var::dtype, &Tensor::dtype);
}

Objective::Prepared Objective::plan_for(std::span<const Tensor> batch) {
  if (batch.size() != inputs().size()) {
    std::vector<std::string> names;
    for (const Var input : inputs()) names.push_back('"' + input.name() + '"');
    fail("a batch has one tensor per input ({}), but this one has {}.",
         names.empty() ? "none" : list_in_words(names, "and"), batch.size());
  }
  Feeds feeds;
  std::vector<Ints> shapes;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    feeds.push_back({inputs()[i], batch[i]});
    shapes.push_back(batch[i].shape());
  }
  signature_.dims = bind_dims(feeds);
  return {std::move(shapes), interpreter_.prepare(signature_)};
}

Plan& Objective::prepare(std::span<const Tensor> batch) {
  const auto matches = [&](const Prepared& each) { return fits(each, batch); };
  return plans_.get(matches, [&] { return plan_for(batch); }).plan;
}

std::span<const Tensor> Objective::run(Plan& plan, std::span<const Tensor> batch) {
  plan.run(batch, results_);
  return results_;
}

}  // namespace pullback
