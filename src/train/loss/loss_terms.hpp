// How the losses of several batches make the loss of all of their rows.
#pragma once

#include <vector>

#include "pullback/graph.hpp"

namespace pullback {

/// Two scalars that add up to a loss. One of them may be none.
struct LossTerms {
  /// What the ops show to be a sum over the rows. Batches add theirs up.
  Var summed;
  /// The rest: a mean over the rows, or a penalty on the weights. Batches average theirs.
  Var averaged;
};

/// Builds them in the graph of the loss, whose `inputs` have the rows on their first axes.
LossTerms terms_of(Var loss, const std::vector<Var>& inputs);

/// Builds the summed term as a variable that can be run: 0 if there is none.
Var summed_or_zero(const LossTerms& terms);

}  // namespace pullback
