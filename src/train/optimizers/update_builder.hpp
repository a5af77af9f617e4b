// From gradients to new parameters: clipping, groups, penalties, the schedule and the optimiser.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pullback/interpreter.hpp"
#include "pullback/train/trainer.hpp"
#include "train/optimizers/optimizer.hpp"
#include "train/optimizers/stepper.hpp"

namespace pullback {

/// The sum of the squares of all elements, in float64.
Var squared_norm(const std::vector<Var>& gradients);

class UpdateBuilder {
 public:
  UpdateBuilder(const Minimization& problem, TrainerOptions options);

  /// The gradients within `clip_value`.
  std::vector<Var> clip_values(std::vector<Var> gradients) const;

  /// One step from those. What several calls build works on the same moments.
  std::vector<Update> build(std::vector<Var> gradients);

  /// The learning rate of the step that is being taken, and the state that scales it.
  Var rate() const { return rate_; }
  Var rate_scale() const { return rate_scale_; }

 private:
  struct Treatment {
    const detail::OptimizerRule* rule;
    /// The group that gave the rule, from 1, or 0.
    std::size_t owner = 0;
    double rate_factor = 1, decay_factor = 1;
  };

  Treatment treatment_of(Var parameter) const;
  Var next_value(Var stored, Var parameter, Var gradient, std::vector<Update>& updates);
  Var advance(const std::string& name, DType dtype, const Ints& shape, double first,
              const Descent::Next& next, std::vector<Update>& updates);

  const Minimization& problem_;
  TrainerOptions options_;
  Var rate_scale_, step_, rate_factor_, rate_;
  std::map<std::string, Var> state_;
};

/// Whether the group's pattern matches the variable's name.
bool is_in_group(Var variable, const ParameterGroup& group);

}  // namespace pullback
