#include "train/stepper.hpp"

#include "core/fail.hpp"
#include "graph/liveness.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/ops/math.hpp"
#include "train/stored.hpp"

namespace pullback {

Minimization::Minimization(Var scalar_loss)
    : loss(scalar_loss),
      inputs(needed_by({loss}, VarKind::input)),
      parameters(needed_by({loss}, VarKind::parameter)),
      updated_state(pullback::updated_state(loss.graph(), {&loss, 1})),
      steps(loss.graph().state("optimizer/steps", Tensor::scalar<std::int64_t>(0))) {
  if (parameters.empty()) {
    fail("there is nothing to train: the loss depends on no parameter that is not frozen.");
  }
  for (const Var gradient : grad(loss, parameters)) {
    gradients.push_back(cast(gradient, promote(gradient.dtype(), float32)));
  }
}

}  // namespace pullback
