#include "train/optimizer.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/ops/math.hpp"
#include "train/objective.hpp"

namespace pullback {

Optimizer::Optimizer() : Optimizer(adam()) {}

void require_setting(std::string_view optimizer, std::string_view name, double value,
                     double limit) {
  if (value >= 0 && value < limit) return;
  fail("{}: {} is {}, but must be at least 0 and {}.", optimizer, name, value,
       std::isinf(limit) ? "finite" : fmt::format("below {}", limit));
}

std::vector<Update> minimize(Var loss, const Optimizer& optimizer) {
  const detail::OptimizerRule& rule = detail::OptimizerRule::of(optimizer);
  Graph& graph = loss.graph();
  const std::vector<Var> parameters = needed_by({loss}, VarKind::parameter);
  if (parameters.empty()) {
    fail("there is nothing to train: the loss depends on no parameter that is not frozen.");
  }
  const std::vector<Var> gradients = grad(loss, parameters);

  const NameScope scope = graph.scope("optimizer");
  std::vector<Update> updates;
  const auto advance = [&](Var state, Var next) {
    updates.push_back({state, next});
    return next;
  };
  const Var steps_taken = graph.state("steps", Tensor::scalar<std::int64_t>(0));
  const Var step = cast(advance(steps_taken, steps_taken + 1), float64);

  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Var stored = parameters[i];
    const NameScope own_scope = graph.scope(stored.name());
    const DType dtype = promote(stored.dtype(), float32);
    const Var parameter = cast(stored, dtype);
    Var gradient = cast(gradients[i], dtype);
    if (rule.weight_decay != 0) gradient = gradient + rule.weight_decay * parameter;
    const auto moment = [&](std::string_view name, const std::function<Var(Var)>& next) {
      const Var state = graph.state(name, Tensor(dtype, stored.value().shape()));
      return advance(state, next(state));
    };
    const Var decrement = rule.decrement({parameter, gradient, step, moment});
    advance(stored, cast(parameter - decrement, stored.dtype()));
  }
  return updates;
}

}  // namespace pullback
