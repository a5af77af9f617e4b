#include "train/objective.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/data.hpp"
#include "graph/liveness.hpp"

namespace pullback {

std::vector<Var> needed_by(const std::vector<Var>& roots, VarKind kind) {
  const Graph& graph = roots.front().graph();
  std::vector<Var> computed = roots;
  for (const Var state : updated_state(graph, roots)) computed.push_back(graph.update(state));
  const std::vector<bool> live = live_variables(graph, computed);
  std::vector<Var> needed = graph.variables(kind);
  std::erase_if(needed, [&](Var variable) { return !live[Access::id(variable)]; });
  return needed;
}

Objective::Objective(const std::vector<Var>& scalars, std::vector<Update> updates,
                     const InterpreterOptions& options)
    : interpreter_(scalars.front().graph(), options),
      signature_{.inputs = needed_by(scalars, VarKind::input),
                 .outputs = scalars,
                 .updates = std::move(updates)},
      results_(scalars.size()) {}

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
  // Each plan holds an arena, so batches of ever new shapes must not keep theirs.
  constexpr std::size_t most_plans = 8;
  const auto known =
      std::ranges::find_if(plans_, [&](const Prepared& each) { return fits(each, batch); });
  if (known != plans_.end()) {
    std::rotate(known, known + 1, plans_.end());
  } else {
    plans_.push_back(plan_for(batch));
    if (plans_.size() > most_plans) plans_.erase(plans_.begin());
  }
  return plans_.back().plan;
}

std::span<const Tensor> Objective::run(std::span<const Tensor> batch) {
  prepare(batch).run(batch, results_);
  return results_;
}

}  // namespace pullback
