#include "train/optimizers/update_builder.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "core/fail.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"
#include "train/optimizers/master_weights.hpp"

namespace pullback {

bool is_in_group(Var variable, const ParameterGroup& group) {
  return fnmatch(group.pattern.c_str(), variable.name().c_str(), 0) == 0;
}

Var squared_norm(const std::vector<Var>& gradients) {
  Var total;
  for (const Var gradient : gradients) {
    const Var part = cast(sum(square(gradient)), float64);
    total = total.exists() ? total + part : part;
  }
  return total;
}

UpdateBuilder::UpdateBuilder(const Minimization& problem, TrainerOptions options)
    : problem_(problem),
      options_(std::move(options)),
      rate_scale_(problem.loss.graph().state("optimizer/rate_scale", Tensor::scalar(1.0))),
      step_(cast(problem.steps + 1, float64)),
      rate_factor_(rate_scale_ * options_.schedule(cast(problem.steps, float64))),
      rate_(detail::OptimizerRule::of(options_.optimizer).learning_rate * rate_factor_) {}

std::vector<Var> UpdateBuilder::clip_values(std::vector<Var> gradients) const {
  if (const std::optional<double> limit = options_.clip_value) {
    for (Var& gradient : gradients) gradient = clip(gradient, -*limit, *limit);
  }
  return gradients;
}

std::vector<Update> UpdateBuilder::build(std::vector<Var> gradients) {
  if (options_.clip_norm) {
    const Var factor = minimum(*options_.clip_norm / (sqrt(squared_norm(gradients)) + 1e-6), 1);
    for (Var& gradient : gradients) gradient = gradient * cast(factor, gradient.dtype());
  }
  std::vector<Update> updates = {{problem_.steps, problem_.steps + 1}};
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Var stored = problem_.parameters[i], master = problem_.masters[i];
    const Var next = next_value(stored, precise_value(stored, master), gradients[i], updates);
    if (master != stored) updates.push_back({master, next});
    updates.push_back({stored, cast(next, stored.dtype())});
  }
  return updates;
}

UpdateBuilder::Treatment UpdateBuilder::treatment_of(Var parameter) const {
  Treatment treatment{&detail::OptimizerRule::of(options_.optimizer)};
  for (std::size_t i = 0; i < options_.groups.size(); ++i) {
    const ParameterGroup& group = options_.groups[i];
    if (!is_in_group(parameter, group)) continue;
    treatment.rate_factor *= group.rate_factor;
    treatment.decay_factor *= group.decay_factor;
    if (!group.optimizer) continue;
    treatment.rule = &detail::OptimizerRule::of(*group.optimizer);
    treatment.owner = i + 1;
  }
  return treatment;
}

Var UpdateBuilder::next_value(Var stored, Var parameter, Var gradient,
                              std::vector<Update>& updates) {
  const Treatment treatment = treatment_of(stored);
  const detail::OptimizerRule& rule = *treatment.rule;
  const DType dtype = gradient.dtype();
  if (const double l2 = rule.weight_decay * treatment.decay_factor; l2 != 0) {
    gradient = gradient + l2 * parameter;
  }
  if (const double l1 = rule.l1 * treatment.decay_factor; l1 != 0) {
    gradient = gradient + l1 * sign(parameter);
  }
  const Var rate = rule.learning_rate * treatment.rate_factor * rate_factor_;
  if (const double decay = rule.decoupled_decay * treatment.decay_factor; decay != 0) {
    parameter = parameter * cast(1 - decay * rate, dtype);
  }
  const auto moment = [&](std::string_view name, double first, const Descent::Next& next) {
    return advance(fmt::format("optimizer/{}/{}", stored.name(), name), dtype,
                   stored.value().shape(), first, next, updates);
  };
  const auto scalar = [&](std::string_view name, double first, const Descent::Next& next) {
    return advance(fmt::format("optimizer/{}_{}", name, treatment.owner), float64, {}, first, next,
                   updates);
  };
  return parameter - rule.decrement({gradient, step_, rate, moment, scalar});
}

Var UpdateBuilder::advance(const std::string& name, DType dtype, const Ints& shape, double first,
                           const Descent::Next& next, std::vector<Update>& updates) {
  Var& state = state_[name];
  if (!state.exists()) state = problem_.loss.graph().state(name, Tensor::full(dtype, shape, first));
  const auto known = std::ranges::find(updates, state, &Update::target);
  if (known != updates.end()) return known->next;
  updates.push_back({state, next(state)});
  return updates.back().next;
}

}  // namespace pullback
