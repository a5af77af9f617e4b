// Forward mode gives a loop or a branch a twin that computes its results too, beside the tangents.
#pragma once

#include <optional>

#include "graph/copy.hpp"

namespace pullback {

/// A copy of the model in which such twins stand for their originals, so that the values are
/// computed once. Nothing if it has none.
std::optional<Graph> with_merged_loops(const Graph& model, const CopyOptions& options);

}  // namespace pullback
