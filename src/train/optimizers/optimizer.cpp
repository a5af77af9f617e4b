#include "train/optimizers/optimizer.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "pullback/ops/math.hpp"

namespace pullback {

Var Descent::running_mean(std::string_view name, Var value, double beta) const {
  return moment(name, 0, [&](Var old) { return beta * old + (1 - beta) * value; });
}

Var Descent::narrow(Var number) const { return cast(number, gradient.dtype()); }

void require_in_range(std::string_view owner, const Hyperparameter& number) {
  if (number.value >= 0 && number.value < number.limit) return;
  fail("{}: {} is {}, but must be at least 0 and {}.", owner, number.name, number.value,
       std::isinf(number.limit) ? "finite" : fmt::format("below {}", number.limit));
}

std::vector<Hyperparameter> detail::OptimizerRule::hyperparameters() const {
  std::vector<Hyperparameter> all = {{"learning_rate", learning_rate},
                                     {"weight_decay", weight_decay},
                                     {"l1", l1},
                                     {"decoupled_decay", decoupled_decay}};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

Optimizer detail::OptimizerRule::optimizer() const {
  for (const Hyperparameter& number : hyperparameters()) require_in_range(name, number);
  if (lbfgs && (l1 != 0 || decoupled_decay != 0)) {
    fail("lbfgs: it takes no L1 penalty and no decoupled decay. Use its weight_decay.");
  }
  return Optimizer(std::make_shared<OptimizerRule>(*this));
}

Optimizer::Optimizer() : Optimizer(adam()) {}

Optimizer Optimizer::with_l1(double factor) const {
  detail::OptimizerRule rule = *rule_;
  rule.l1 = factor;
  return rule.optimizer();
}

Optimizer Optimizer::with_decoupled_decay(double factor) const {
  detail::OptimizerRule rule = *rule_;
  rule.decoupled_decay = factor;
  return rule.optimizer();
}

}  // namespace pullback
