// From gradients to new parameters: clipping, groups, penalties, the schedule and the optimiser.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pullback/interpreter.hpp"
#include "pullback/train/trainer.hpp"
#include "train/optimizers/optimizer.hpp"
#include "train/optimizers/stepper.hpp"
#include "train/optimizers/table_rows.hpp"

namespace pullback {

/// A parameter's gradient: whole, or the `sums` of its `TableRows` with their `rows` and `slots`.
struct StepGradient {
  Var values;
  Var rows = {}, slots = {};
};
using StepGradients = std::vector<StepGradient>;

/// The sum of the squares of all elements, in float64.
Var squared_norm(const StepGradients& gradients);

class UpdateBuilder {
 public:
  UpdateBuilder(const Minimization& problem, TrainerOptions options);

  /// The gradients within `clip_value`. Where a step leaves the other rows of a table alone, they
  /// are only those that were read.
  StepGradients prepare(const std::vector<Var>& gradients) const;

  /// One step from those. What several calls build works on the same moments.
  std::vector<Update> build(StepGradients gradients);

  /// The learning rate of the step that is being taken, and the state that scales it.
  Var rate() const { return rate_; }
  Var rate_scale() const { return rate_scale_; }

 private:
  struct Treatment {
    const detail::OptimizerRule* rule;
    /// The group that gave the rule, from 1, or 0.
    std::size_t owner = 0;
    double rate_factor = 1, decay_factor = 1;

    bool leaves_idle_rows() const;
  };

  Treatment treatment_of(Var parameter) const;
  void add_step(std::size_t index, const StepGradient& given, std::vector<Update>& updates);
  Var state_of(const std::string& name, DType dtype, const Ints& shape, double first);

  const Minimization& problem_;
  TrainerOptions options_;
  Var rate_scale_, step_, rate_factor_, rate_;
  std::map<std::string, Var> state_;
};

/// Whether the group's pattern matches the variable's name.
bool is_in_group(Var variable, const ParameterGroup& group);

}  // namespace pullback
