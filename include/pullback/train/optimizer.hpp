// Optimisers. Formulas and defaults are those of torch.optim, and AdaBelief's those of its paper.
// `weight_decay` adds that multiple of each parameter to its gradient, which is an L2 penalty,
// except in AdamW.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "pullback/attr.hpp"

#pragma GCC visibility push(default)
namespace pullback {

namespace detail {
struct [[gnu::visibility("hidden")]] OptimizerRule;
}

/// How gradients change parameters. It holds settings alone; each trainer keeps its own moments.
class Optimizer {
 public:
  /// Adam with its defaults.
  Optimizer();

  /// The same with an L1 penalty: `factor` times each parameter's sign is added to its gradient.
  [[nodiscard]] Optimizer with_l1(double factor) const;
  /// The same, but each step also multiplies the parameters by 1 - learning rate * `factor`.
  [[nodiscard]] Optimizer with_decoupled_decay(double factor) const;

 private:
  friend struct detail::OptimizerRule;
  explicit Optimizer(std::shared_ptr<const detail::OptimizerRule> rule) : rule_(std::move(rule)) {}
  std::shared_ptr<const detail::OptimizerRule> rule_;
};

/// Options of `sgd`.
struct SgdOptions {
  double learning_rate = 0.001;
  double momentum = 0;
  /// Steps from where the momentum is about to lead.
  bool nesterov = false;
  double weight_decay = 0;
};

/// Stochastic gradient descent.
Optimizer sgd(const SgdOptions& options = {});

/// Options of `adam`, `lazy_adam`, `amsgrad` and `adabelief`.
struct AdamOptions {
  double learning_rate = 0.001;
  /// The weights of the old values in the running means of the gradient and of its square.
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

/// Adam, with bias correction.
Optimizer adam(const AdamOptions& options = {});
/// Adam, but as PyTorch's `SparseAdam` for tables that are only looked up: a row whose gradient is
/// zero keeps its value and its moments, and gets no penalty. A step costs only the rows it reads.
Optimizer lazy_adam(const AdamOptions& options = {});
/// Adam that divides by the largest second moment so far.
Optimizer amsgrad(const AdamOptions& options = {});
/// Adam whose second moment is that of the gradient's distance from its running mean.
Optimizer adabelief(const AdamOptions& options = {});

/// Options of `adamw`.
struct AdamwOptions {
  double learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// As by `Optimizer::with_decoupled_decay`.
  double weight_decay = 0.01;
};

/// Adam with decoupled weight decay.
Optimizer adamw(const AdamwOptions& options = {});

/// Options of `adamax`.
struct AdamaxOptions {
  double learning_rate = 0.002;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

/// Adam that divides by a decaying maximum of the gradient's magnitude.
Optimizer adamax(const AdamaxOptions& options = {});

/// Options of `nadam`.
struct NadamOptions {
  double learning_rate = 0.002;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  /// How fast the momentum rises from `beta1` / 2 to `beta1`.
  double momentum_decay = 0.004;
};

/// Adam with Nesterov's momentum.
Optimizer nadam(const NadamOptions& options = {});

/// Options of `adagrad`.
struct AdagradOptions {
  double learning_rate = 0.01;
  double epsilon = 1e-10;
  double weight_decay = 0;
  /// What the sum of squared gradients starts from.
  double initial_sum = 0;
};

/// Divides by the root of the sum of all squared gradients.
Optimizer adagrad(const AdagradOptions& options = {});

/// Options of `adadelta`.
struct AdadeltaOptions {
  double learning_rate = 1;
  /// The weight of the old values in the running means of squared gradients and updates.
  double rho = 0.9;
  double epsilon = 1e-6;
  double weight_decay = 0;
};

/// Scales by the ratio of the recent updates' magnitude to the recent gradients'.
Optimizer adadelta(const AdadeltaOptions& options = {});

/// Options of `rmsprop`.
struct RmspropOptions {
  double learning_rate = 0.01;
  /// The weight of the old value in the running mean of squared gradients.
  double alpha = 0.99;
  double epsilon = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
  /// Divides by the gradient's standard deviation instead.
  bool centered = false;
};

/// Divides by the root of the running mean of squared gradients.
Optimizer rmsprop(const RmspropOptions& options = {});

/// Options of `lbfgs`.
struct LbfgsOptions {
  /// How many of the latest steps shape the next. Each keeps two float64 copies of the parameters.
  std::int64_t history = 20;
  double weight_decay = 0;
};

/// Limited-memory BFGS, for smooth problems that fit in one batch. A step is one iteration, whose
/// line search runs the batch until the strong Wolfe conditions hold. It has no learning rate, and
/// goes with no schedule, group, clipping, accumulation or process group.
Optimizer lbfgs(const LbfgsOptions& options = {});

/// Any of those by its name, with options by theirs: `make_optimizer("sgd", {{"momentum", 0.9}})`.
Optimizer make_optimizer(std::string_view name, const Attrs& settings = {});

}  // namespace pullback
#pragma GCC visibility pop
