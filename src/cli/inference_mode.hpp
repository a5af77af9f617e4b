// The mode in which a model leaves `train` and `convert --optimize`.
#pragma once

#include "pullback/graph.hpp"

namespace pullback::cli {

/// The model for inference. With a note, it stays as it is if its mode cannot change, as when its
/// gradients have been taken, or if `stays_trainable` and training could not change it back.
Graph in_inference_mode(const Graph& graph, bool stays_trainable);

}  // namespace pullback::cli
