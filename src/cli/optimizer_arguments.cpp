#include "cli/optimizer_arguments.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "cli/arguments.hpp"
#include "cli/errors.hpp"

namespace pullback::cli {
namespace {

const std::vector<std::string> optimizers = {"sgd",       "adam",     "adamw",   "amsgrad",
                                             "lazy-adam", "adamax",   "nadam",   "adabelief",
                                             "adagrad",   "adadelta", "rmsprop", "lbfgs"};

// Refuses a setting that the optimiser does not have.
Optimizer configured(const OptimizerArguments& given) {
  std::string name = given.name;
  std::ranges::replace(name, '-', '_');
  Attrs settings = {{"weight_decay", given.weight_decay}};
  const auto take = [&](const char* setting, const Attr& value, std::string_view option,
                        std::string_view takers) {
    if (value.is_absent()) return;
    try {
      make_optimizer(name, {{setting, Attr()}});
    } catch (const Error&) {
      throw WrongCall("{} is not for {}, but for {}.", option, given.name, takers);
    }
    settings.emplace_back(setting, value);
  };
  take("learning_rate", given.learning_rate, "--lr", "the other optimisers");
  take("momentum", given.momentum, "--momentum", "sgd and rmsprop");
  take("nesterov", given.nesterov ? Attr(true) : Attr(), "--nesterov", "sgd");
  take("beta1", given.beta1, "--beta1", "adam and its kin");
  take("beta2", given.beta2, "--beta2", "adam and its kin");
  take("epsilon", given.epsilon, "--epsilon", "the adaptive optimisers");
  return make_optimizer(name, settings);
}

template <class Number>
Number number_in(std::string_view option, const std::string& text) {
  if (const std::optional<Number> value = parse_number<Number>(text)) return *value;
  throw WrongCall("{}: expected {}, not \"{}\".", option,
                  std::is_integral_v<Number> ? "an integer" : "a number", text);
}

constexpr std::string_view schedule_forms =
    "step:PERIOD[:FACTOR], exponential:FACTOR, polynomial[:POWER], cosine[:LAST] or "
    "one-cycle[:RISE]";

}  // namespace

void OptimizerArguments::declare(CLI::App& app) {
  app.add_option("--optimizer", name,
                 "adam (default), adamw, amsgrad, lazy-adam, adamax, nadam, adabelief, adagrad, "
                 "adadelta, rmsprop, sgd or lbfgs")
      ->type_name("NAME")
      ->transform(CLI::IsMember(optimizers, CLI::ignore_case).description(""));
  const auto add_number = [&](const std::string& option, auto& value, const std::string& help) {
    app.add_option(option, value, help)->type_name("X");
  };
  add_number("--lr", learning_rate,
             "The learning rate (default: the optimiser's own, 0.001 for adam)");
  add_number("--momentum", momentum, "For sgd and rmsprop (default: 0)");
  app.add_flag("--nesterov", nesterov, "For sgd: Nesterov's momentum");
  add_number("--beta1", beta1, "For adam and its kin: the decay of the mean (default: 0.9)");
  add_number("--beta2", beta2, "The decay of their second moment (default: 0.999)");
  add_number("--epsilon", epsilon, "What an adaptive optimiser adds to its divisor");
  add_number("--weight-decay", weight_decay,
             "The L2 penalty's factor (default: 0), or adamw's decay (default: 0.01)");
  add_number("--decoupled-decay", decoupled_decay, "Decay as in adamw, for any optimiser");
  add_number("--l1", l1, "The L1 penalty's factor (default: 0)");
}

Optimizer OptimizerArguments::choose() const {
  return as_called([&] {
    const Optimizer optimizer = configured(*this).with_l1(l1);
    return decoupled_decay ? optimizer.with_decoupled_decay(*decoupled_decay) : optimizer;
  });
}

void ScheduleArguments::declare(CLI::App& app) {
  app.add_option("--schedule", text, fmt::format("How the learning rate falls: {}", schedule_forms))
      ->type_name("NAME[:X]");
  app.add_option("--warmup", warmup, "Steps before that, in which it rises linearly")
      ->type_name("N")
      ->transform(at_least(0));
}

RateSchedule ScheduleArguments::choose(const std::function<std::int64_t()>& count_steps) const {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, ':')) parts.emplace_back(part.begin(), part.end());
  const auto is = [&](std::string_view name, std::size_t least, std::size_t most) {
    return least < parts.size() && parts.size() <= most + 1 && parts.front() == name;
  };
  const auto number = [&](std::size_t i, double usual) {
    return i < parts.size() ? number_in<double>("--schedule", parts[i]) : usual;
  };
  const bool spans_run = is("polynomial", 0, 1) || is("cosine", 0, 1) || is("one-cycle", 0, 1);
  const std::int64_t steps = spans_run ? count_steps() - warmup : 1;
  if (steps < 1) {
    throw WrongCall("--warmup {} leaves none of the {} steps to --schedule.", warmup,
                    steps + warmup);
  }
  const RateSchedule chosen = as_called([&] {
    if (text.empty()) return RateSchedule();
    if (is("step", 1, 2)) {
      return schedule::step(number_in<std::int64_t>("--schedule", parts[1]), number(2, 0.1));
    }
    if (is("exponential", 1, 1)) return schedule::exponential(number(1, 1));
    if (is("polynomial", 0, 1)) return schedule::polynomial(steps, number(1, 1));
    if (is("cosine", 0, 1)) return schedule::cosine(steps, number(1, 0));
    if (is("one-cycle", 0, 1)) return schedule::one_cycle(steps, {.rise = number(1, 0.3)});
    throw WrongCall("--schedule: expected {}, not \"{}\".", schedule_forms, text);
  });
  return warmup > 0 ? schedule::warm_up(warmup, chosen) : chosen;
}

void GroupArguments::declare(CLI::App& app) {
  add_repeated(app, "--lr-factor", rate_factors, "GLOB=X",
               "Multiply the learning rate of the parameters with such names");
  add_repeated(app, "--decay-factor", decay_factors, "GLOB=X",
               "Multiply their weight decay and L1 penalty; 0 spares them");
}

std::vector<ParameterGroup> GroupArguments::choose() const {
  std::vector<ParameterGroup> groups;
  const auto add = [&](std::string_view option, const std::string& text,
                       double ParameterGroup::* factor) {
    const std::size_t equals = text.rfind('=');
    if (equals == std::string::npos) {
      throw WrongCall("{}: expected GLOB=X, such as 'backbone/*=0.1', not \"{}\".", option, text);
    }
    groups.push_back({text.substr(0, equals)});
    groups.back().*factor = number_in<double>(option, text.substr(equals + 1));
  };
  for (const std::string& text : rate_factors)
    add("--lr-factor", text, &ParameterGroup::rate_factor);
  for (const std::string& text : decay_factors)
    add("--decay-factor", text, &ParameterGroup::decay_factor);
  return groups;
}

}  // namespace pullback::cli
