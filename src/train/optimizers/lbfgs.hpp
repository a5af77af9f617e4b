// Steps of L-BFGS.
#pragma once

#include <memory>

#include "pullback/train/trainer.hpp"
#include "train/optimizers/stepper.hpp"

namespace pullback {

/// Throws if the options ask for what it does not do.
std::unique_ptr<Stepper> lbfgs_stepper(const Minimization& problem, const TrainerOptions& options);

}  // namespace pullback
