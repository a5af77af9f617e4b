// Refusing a checkpoint of another run. Each check throws, with the first difference.
#pragma once

#include <span>

#include "train/checkpoint/checkpoint.hpp"

namespace pullback {

/// The same variables and nodes, in any order, and the same constants.
void require_same_model(const Graph& saved, const Graph& model);

/// With `allow_changes`, only the kinds of optimiser are compared.
void require_same_settings(const Settings& saved, const Settings& settings, bool allow_changes);

/// One tensor for each variable, of its type, and no others.
void require_values_for(const NamedTensors& saved, std::span<const Var> variables);

}  // namespace pullback
