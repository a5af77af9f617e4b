// An optimiser is a rule that writes one update as ordinary ops.
#pragma once

#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include "pullback/interpreter.hpp"
#include "pullback/train.hpp"

namespace pullback {

/// One parameter during one step. Half-precision parameters are seen as float32, in which their
/// moments are kept too: the square of a small gradient underflows in float16.
struct Descent {
  Var parameter;
  /// With the weight decay added.
  Var gradient;
  /// The number of this step, from 1, in float64.
  Var step;
  /// Keeps a state of the parameter's shape, zero at first, which each step replaces by `next` of
  /// it. Returns the new value.
  std::function<Var(std::string_view name, const std::function<Var(Var)>& next)> moment;
};

struct detail::OptimizerRule {
  double weight_decay;
  /// What to subtract from the parameter.
  std::function<Var(const Descent&)> decrement;

  Optimizer optimizer() const { return Optimizer(std::make_shared<OptimizerRule>(*this)); }
  static const OptimizerRule& of(const Optimizer& optimizer) { return *optimizer.rule_; }
};

/// Throws unless 0 <= value < limit.
void require_setting(std::string_view optimizer, std::string_view name, double value,
                     double limit = std::numeric_limits<double>::infinity());

/// Adds one step to the graph of `loss`, for every parameter that the loss depends on.
std::vector<Update> minimize(Var loss, const Optimizer& optimizer);

}  // namespace pullback
