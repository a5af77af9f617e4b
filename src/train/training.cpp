#include "train/training.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/format.hpp"
#include "graph/random.hpp"
#include "passes/simplify/simplify.hpp"
#include "pullback/transform.hpp"
#include "train/checkpoint/differences.hpp"
#include "train/checkpoint/stored.hpp"
#include "train/non_finite.hpp"
#include "train/optimizers/gradient_descent.hpp"
#include "train/optimizers/lbfgs.hpp"
#include "train/optimizers/master_weights.hpp"
#include "train/running_statistics.hpp"

namespace pullback::detail {
namespace {

void require_valid_groups(const Graph& model, const std::vector<ParameterGroup>& groups) {
  const std::vector<Var> parameters = model.parameters();
  for (const ParameterGroup& group : groups) {
    const std::string name = fmt::format("the group \"{}\"", group.pattern);
    require_in_range(name, {"rate_factor", group.rate_factor});
    require_in_range(name, {"decay_factor", group.decay_factor});
    if (group.optimizer && OptimizerRule::of(*group.optimizer).lbfgs) {
      fail("{}: lbfgs works on all parameters at once, so no group can have it.", name);
    }
    if (std::ranges::any_of(parameters, [&](Var each) { return is_in_group(each, group); }))
      continue;
    std::vector<std::string> names;
    for (const Var parameter : parameters) names.push_back(parameter.name());
    fail("{} matches no parameter.{}", name, suggest(group.pattern, names));
  }
}

// Each pattern is tried on its own, so they may overlap.
std::vector<Var> frozen_by(const std::vector<std::string>& patterns, const Graph& model) {
  std::vector<Var> frozen;
  for (const std::string& pattern : patterns) {
    Graph trial = sharing_values(model);
    for (const Var variable : freeze(trial, pattern)) frozen.push_back(model[variable.name()]);
  }
  return frozen;
}

// Freezing comes before the mode, since a batch norm whose statistics are frozen goes by them.
Graph loss_graph(const Graph& model, const std::vector<Var>& frozen, const Loss& loss) {
  Graph graph = sharing_values(model);
  for (const Var variable : frozen) graph.freeze(graph[variable.name()]);
  graph = for_training(graph);
  return with_careful_statistics(simplify_before_differentiation({loss.attach(graph)}));
}

void record_optimizer(Settings& settings, const std::string& prefix, const Optimizer& optimizer) {
  const OptimizerRule& rule = OptimizerRule::of(optimizer);
  settings[prefix + "optimizer"] = rule.name;
  for (const Hyperparameter& number : rule.hyperparameters()) {
    if (number.value != 0) settings[prefix + number.name] = fmt::to_string(number.value);
  }
}

Settings settings_of(const Loss& loss, const TrainerOptions& options) {
  Settings settings = {{"loss", loss.name()}, {"schedule", options.schedule.name()}};
  record_optimizer(settings, "", options.optimizer);
  for (const auto& [name, limit] :
       {std::pair{"clip_value", options.clip_value}, {"clip_norm", options.clip_norm}}) {
    if (!limit) continue;
    if (!(*limit > 0) || std::isinf(*limit)) {
      fail("{} is {}, but must be above 0 and finite.", name, *limit);
    }
    settings[name] = fmt::to_string(*limit);
  }
  if (!options.freeze.empty()) settings["freeze"] = fmt::to_string(fmt::join(options.freeze, " "));
  for (std::size_t i = 0; i < options.groups.size(); ++i) {
    const ParameterGroup& group = options.groups[i];
    const std::string prefix = fmt::format("group{}/", i + 1);
    settings[prefix + "pattern"] = group.pattern;
    settings[prefix + "rate_factor"] = fmt::to_string(group.rate_factor);
    settings[prefix + "decay_factor"] = fmt::to_string(group.decay_factor);
    if (group.optimizer) record_optimizer(settings, prefix, *group.optimizer);
  }
  return settings;
}

}  // namespace

Training::Training(const Graph& original, Loss model_loss, TrainerOptions trainer_options)
    : loss(std::move(model_loss)),
      options(std::move(trainer_options)),
      settings(settings_of(loss, options)),
      history(original),
      model(sharing_values(original)),
      frozen(frozen_by(options.freeze, model)),
      graph(loss_graph(model, frozen, loss)),
      problem(graph.outputs().front()) {
  require_valid_groups(model, options.groups);
  stepper = is_full_batch() ? lbfgs_stepper(problem, options)
                            : std::make_unique<GradientDescent>(problem, options);
  own_state = changing_variables(graph);
  std::erase_if(own_state, [&](Var each) { return model.find(each.name()).exists(); });
  for (const Var state : problem.updated_state) {
    const bool is_key = state.dtype() == uint64 && state.value().size() == 2;
    if (is_key && state.name() == random_key_name) key = state;
  }
  if (!model.find(random_key_name).exists()) own_key = key;
  full_rows = graph.find(full_rows_name);
  if (processes()) {
    require_alike(to_string(model), "model");
    require_alike(fmt::to_string(settings), "settings");
    copy_from_first(*processes(), changing_variables(model));
    copy_from_first(*processes(), own_state);
    for (const History::Count count : {History::steps, History::epochs, History::draws}) {
      std::array value = {history.get(count)};
      processes()->broadcast(std::as_writable_bytes(std::span(value)));
      history.set(count, value[0]);
    }
  }
  watched = changing_variables(model);
  std::erase_if(watched, [](Var each) { return first_non_finite(each.value()).has_value(); });
}

void Training::recall_draws() {
  if (!own_key.exists()) return;
  edit_value(own_key).mutable_values<std::uint64_t>()[1] = history.get(History::draws);
}

// The draws by a key of the model's count too, since a file for inference may leave that out.
void Training::record(std::int64_t new_steps) {
  history.set(History::steps, history.get(History::steps) + new_steps);
  if (!key.exists()) return;
  const std::uint64_t draws = key.value().values<std::uint64_t>()[1];
  history.set(History::draws, static_cast<std::int64_t>(draws % History::most));
}

bool Training::is_full_batch() const {
  return OptimizerRule::of(options.optimizer).lbfgs.has_value();
}

void Training::require_finite_model() const {
  for (const Var variable : watched) {
    if (!first_non_finite(variable.value())) continue;
    fail("the {} \"{}\" has become NaN or infinite. {}", variable.kind(), variable.name(),
         gradient_advice);
  }
}

void Training::require_alike(const std::string& text, std::string_view what) const {
  if (holds_anywhere(*processes(), broadcast_text(*processes(), text) != text)) {
    fail("the processes differ in their {}. Start all of them alike.", what);
  }
}

void Training::save(const std::filesystem::path& path, const Metadata& notes) const {
  if (stepper->has_accumulated()) {
    fail("a checkpoint does not hold accumulated gradients. Update from them first.");
  }
  if (!is_first_process()) return;
  require_finite_model();
  Graph saved = sharing_values(model);
  saved.set_metadata(history.metadata());
  FitState position = fit;
  position.epochs_ever = history.get(History::epochs);
  write_checkpoint({std::move(saved), settings, values_of(own_state), position, notes}, path);
}

// A checkpoint may lack the state that only refines a step, which then starts afresh.
NamedTensors Training::state_of(const Checkpoint& checkpoint) const {
  NamedTensors state = checkpoint.state;
  if (full_rows.exists()) state.try_emplace(full_rows.name(), Tensor::scalar<std::int64_t>(0));
  for (const Var saved : changing_variables(checkpoint.model)) {
    const std::string master = master_name(saved);
    if (graph.find(master).exists() && !state.contains(master))
      state[master] = saved.value().cast(float32);
  }
  return state;
}

void Training::require_fitting(const Checkpoint& checkpoint, bool allow_changes) const {
  require_same_model(checkpoint.model, model);
  require_same_settings(checkpoint.settings, settings, allow_changes);
  require_values_for(state_of(checkpoint), own_state);
  const std::vector<Var> changing = changing_variables(model);
  if (!checkpoint.fit.best_values.empty()) require_values_for(checkpoint.fit.best_values, changing);
  // Plans have the frozen values built in.
  for (const Var variable : frozen) {
    if (checkpoint.model[variable.name()].value() != variable.value()) {
      fail("the checkpoint has other values in \"{}\", which is frozen.", variable.name());
    }
  }
}

void Training::restore(const Checkpoint& checkpoint) {
  const std::int64_t saved_steps = History(checkpoint.model).get(History::steps);
  set_values(model, values_of(changing_variables(checkpoint.model)));
  set_values(graph, state_of(checkpoint));
  if (processes()) copy_from_first(*processes(), problem.updated_state);
  stepper->discard_accumulated();
  fit = checkpoint.fit;
  history.set(History::steps, std::max(saved_steps, steps()));
  history.set(History::epochs, fit.epochs_ever);
  record(0);
}

}  // namespace pullback::detail
