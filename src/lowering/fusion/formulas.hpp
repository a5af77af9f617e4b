// The pass of a scheduled call, in the form that the kernels take.
#pragma once

#include "kernels/fusion/folding_pass.hpp"
#include "lowering/schedule.hpp"

namespace pullback {

/// A formula for each region. The kernel's result, if there is one, is read from the first output.
std::vector<kernels::ElementwiseFormula> formulas_of(const Schedule& schedule,
                                                     const Schedule::Call& call);

/// What a lowered node is as a fold of a pass, if it is a reduction that can be one.
std::optional<kernels::Fold> fold_of(const Node& node);

/// The folds of the call's pass.
std::vector<kernels::Fold> folds_of(const Schedule::Call& call);

}  // namespace pullback
