// The adapters of a model, which are known by their names and by the nodes that apply them.
#pragma once

#include "passes/edit/weight_uses.hpp"

namespace pullback {

/// The node adds scale * x down' up' to a product of x and a weight.
struct Adaptation {
  Node sum, product;
  WeightUse weight;
  Var down, up;
  double scale;
};

/// Those that the outputs need. Throws if there are none.
std::vector<Adaptation> adaptations(const Graph& graph);

}  // namespace pullback
