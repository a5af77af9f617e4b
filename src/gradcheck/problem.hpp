// A function of some tensors, cut out of a graph so that it can be evaluated anywhere.
#pragma once

#include "gradcheck/holds.hpp"
#include "pullback/gradcheck.hpp"

namespace pullback {

struct GradcheckProblem {
  Graph graph;
  std::vector<Var> ys;
  /// A value for each input. The first `variables` of them are differentiated for.
  Feeds point;
  std::size_t variables = 0;
};

/// One result per variable and order. It adds to the problem's graph.
std::vector<GradcheckResult> compare_with_differences(GradcheckProblem& problem, Holds& holds,
                                                      const GradcheckOptions& options);

}  // namespace pullback
