#include "train/optimizers/stepper.hpp"

#include "core/fail.hpp"
#include "graph/liveness.hpp"
#include "graph/notes.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/ops/math.hpp"
#include "train/checkpoint/stored.hpp"
#include "train/optimizers/master_weights.hpp"

namespace pullback {

Minimization::Minimization(Var scalar_loss)
    : loss(scalar_loss),
      inputs(needed_by({loss}, VarKind::input)),
      parameters(needed_by({loss}, VarKind::parameter)),
      terms(terms_of(loss, inputs)),
      updated_state(pullback::updated_state(loss.graph(), {&loss, 1})),
      steps(loss.graph().state("optimizer/steps", Tensor::scalar<std::int64_t>(0))) {
  if (parameters.empty()) {
    fail("there is nothing to train: the loss depends on no parameter that is not frozen.");
  }
  for (const Var parameter : parameters) {
    if (const std::string& reason = notes_of(parameter).untrainable; !reason.empty()) {
      fail("cannot train \"{}\": {}{} To train the rest without it, freeze it.", parameter.name(),
           reason, reason.ends_with('.') ? "" : ".");
    }
    masters.push_back(add_master(parameter));
  }
  gradients = gradients_of(loss);
}

std::vector<Var> Minimization::gradients_of(Var scalar) const {
  std::vector<Var> all = grad(scalar, parameters);
  for (Var& gradient : all) gradient = cast(gradient, promote(gradient.dtype(), float32));
  return all;
}

}  // namespace pullback
