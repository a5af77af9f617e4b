// Arguments that decide how gradients change parameters.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pullback/train.hpp"

namespace pullback::cli {

/// --optimizer and its settings.
struct OptimizerArguments {
  std::string name = "adam";
  std::optional<double> learning_rate, momentum, beta1, beta2, epsilon, weight_decay;
  bool nesterov = false;
  double l1 = 0;
  std::optional<double> decoupled_decay;

  void declare(CLI::App& app);
  Optimizer choose() const;
};

/// --schedule and --warmup.
struct ScheduleArguments {
  std::string text;
  std::int64_t warmup = 0;

  void declare(CLI::App& app);
  /// `count_steps` is called if the schedule spans the run.
  RateSchedule choose(const std::function<std::int64_t()>& count_steps) const;
};

/// --lr-factor and --decay-factor.
struct GroupArguments {
  std::vector<std::string> rate_factors, decay_factors;

  void declare(CLI::App& app);
  std::vector<ParameterGroup> choose() const;
};

}  // namespace pullback::cli
