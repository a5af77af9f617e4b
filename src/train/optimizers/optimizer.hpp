// An optimiser is a rule that writes one update as ordinary ops.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "pullback/io.hpp"
#include "pullback/train/optimizer.hpp"

namespace pullback {

/// One parameter during one step. Half-precision parameters are seen as float32, in which their
/// moments are kept too: the square of a small gradient underflows in float16.
struct Descent {
  using Next = std::function<Var(Var)>;

  /// Clipped, and with the penalties added.
  Var gradient;
  /// The number of this step, from 1, and its learning rate. Scalars are computed in float64,
  /// because 1 - 0.999^t cancels, and once, because equal nodes are merged.
  Var step;
  Var rate;
  /// These keep a state, which starts as `first` and which each step replaces by `next` of it, and
  /// return the new value. A moment is like the parameter; a scalar is float64, and shared.
  std::function<Var(std::string_view name, double first, const Next& next)> moment, scalar;
  /// Whether the parameter is only looked up, row by row.
  bool is_table;

  /// A moment that is beta * old + (1 - beta) * value.
  Var running_mean(std::string_view name, Var value, double beta) const;
  /// A scalar in the gradient's dtype.
  Var narrow(Var number) const;
};

/// A number that must be at least 0 and below `limit`.
struct Hyperparameter {
  std::string name;
  double value;
  double limit = std::numeric_limits<double>::infinity();
};

/// Throws unless it is in its range. `owner` starts the message.
void require_in_range(std::string_view owner, const Hyperparameter& number);

/// What a step does to a row of a table whose gradient is zero, and to that row of its moments.
enum class IdleRows : std::uint8_t { move, stay, are_skipped };

struct detail::OptimizerRule {
  std::string name;
  double learning_rate;
  double weight_decay;
  /// The rule's own.
  std::vector<Hyperparameter> others;
  /// What to subtract from the parameter.
  std::function<Var(const Descent&)> decrement;
  IdleRows idle_rows = IdleRows::move;
  double l1 = 0;
  double decoupled_decay = 0;
  /// In place of `decrement`, for the one optimiser that is no formula.
  std::optional<LbfgsOptions> lbfgs = std::nullopt;

  std::vector<Hyperparameter> hyperparameters() const;
  /// Checks the hyperparameters.
  Optimizer optimizer() const;
  static const OptimizerRule& of(const Optimizer& optimizer) { return *optimizer.rule_; }
};

}  // namespace pullback
