#include "train/optimizers/update_builder.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"
#include "train/optimizers/master_weights.hpp"

namespace pullback {

bool is_in_group(Var variable, const ParameterGroup& group) {
  return fnmatch(group.pattern.c_str(), variable.name().c_str(), 0) == 0;
}

Var squared_norm(const StepGradients& gradients) {
  Var total;
  for (const StepGradient& gradient : gradients) {
    const Var part = cast(sum(square(gradient.values)), float64);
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

StepGradients UpdateBuilder::prepare(const std::vector<Var>& gradients) const {
  StepGradients prepared;
  for (const Var gradient : gradients) {
    const std::optional<TableRows> table =
        treatment_of(problem_.parameters[prepared.size()]).leaves_idle_rows() ? table_rows(gradient)
                                                                              : std::nullopt;
    StepGradient& each = prepared.emplace_back(
        table ? StepGradient{table->sums, table->rows, table->slots} : StepGradient{gradient});
    if (const std::optional<double> limit = options_.clip_value)
      each.values = clip(each.values, -*limit, *limit);
  }
  return prepared;
}

std::vector<Update> UpdateBuilder::build(StepGradients gradients) {
  if (options_.clip_norm) {
    const Var factor = minimum(*options_.clip_norm / (sqrt(squared_norm(gradients)) + 1e-6), 1);
    for (StepGradient& each : gradients) each.values *= cast(factor, each.values.dtype());
  }
  std::vector<Update> updates = {{problem_.steps, problem_.steps + 1}};
  for (std::size_t i = 0; i < gradients.size(); ++i) add_step(i, gradients[i], updates);
  return updates;
}

bool UpdateBuilder::Treatment::leaves_idle_rows() const {
  const bool has_penalty =
      (rule->weight_decay + rule->l1 + rule->decoupled_decay) * decay_factor != 0;
  return rule->idle_rows == IdleRows::are_skipped ||
         (rule->idle_rows == IdleRows::stay && !has_penalty);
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

// A row that was read several times is computed and written as often, with one value.
void UpdateBuilder::add_step(std::size_t index, const StepGradient& given,
                             std::vector<Update>& updates) {
  const Var stored = problem_.parameters[index], master = problem_.masters[index];
  const Treatment treatment = treatment_of(stored);
  const detail::OptimizerRule& rule = *treatment.rule;
  const bool by_rows = given.rows.exists(), is_table = is_from_lookups(problem_.gradients[index]);
  Var gradient = by_rows ? gather(given.values, given.slots) : given.values;
  const DType dtype = gradient.dtype();
  Var is_idle;
  if (is_table && rule.idle_rows == IdleRows::are_skipped) {
    Ints within_row(gradient.rank() - 1);
    std::iota(within_row.begin(), within_row.end(), 1);
    is_idle = all(equal(gradient, 0), {.axes = within_row, .keepdims = true});
  }
  const auto read = [&](Var whole) { return by_rows ? gather(whole, given.rows) : whole; };
  const auto write = [&](Var whole, Var next) {
    if (is_idle.exists()) next = where(is_idle, read(whole), next);
    updates.push_back({whole, by_rows ? scatter(whole, given.rows, next) : next});
  };

  Var parameter = read(stored);
  if (master != stored) parameter = precise_value(parameter, read(master));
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
    const Var state = state_of(fmt::format("optimizer/{}/{}", stored.name(), name), dtype,
                               stored.value().shape(), first);
    const Var value = next(read(state));
    write(state, value);
    return value;
  };
  const auto scalar = [&](std::string_view name, double first, const Descent::Next& next) {
    const Var state =
        state_of(fmt::format("optimizer/{}_{}", name, treatment.owner), float64, {}, first);
    const auto known = std::ranges::find(updates, state, &Update::target);
    return known != updates.end() ? known->next
                                  : updates.emplace_back(Update{state, next(state)}).next;
  };
  const Var next = parameter - rule.decrement({gradient, step_, rate, moment, scalar, is_table});
  if (master != stored) write(master, next);
  write(stored, cast(next, stored.dtype()));
}

Var UpdateBuilder::state_of(const std::string& name, DType dtype, const Ints& shape, double first) {
  Var& state = state_[name];
  if (!state.exists()) state = problem_.loss.graph().state(name, Tensor::full(dtype, shape, first));
  return state;
}

}  // namespace pullback
