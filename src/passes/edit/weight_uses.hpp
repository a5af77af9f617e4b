// The stored matrices that a model multiplies by.
#pragma once

#include <optional>

#include "pullback/graph.hpp"

namespace pullback {

/// A node that computes its first input times a matrix, plus perhaps a bias.
struct WeightUse {
  /// The variable that holds the matrix, or its codes.
  Var stored;
  /// The matrix in floating point, as it is stored.
  Var values;
  /// Whether that is [outputs, inputs], as PyTorch has it, and not the other way.
  bool has_outputs_first;

  std::int64_t outputs() const { return values.dim(has_outputs_first ? 0 : 1).value(); }
  std::int64_t inputs() const { return values.dim(has_outputs_first ? 1 : 0).value(); }
};

/// None for any other node.
std::optional<WeightUse> weight_use(const Node& node);

/// Those whose stored variables have a name that matches a shell pattern. Throws if there are none.
std::vector<WeightUse> weight_uses(const Graph& graph, std::string_view pattern);

/// Adapters have the name of their weight, less any ".weight", and then one of these.
inline constexpr std::string_view lora_down = ".lora_A.weight", lora_up = ".lora_B.weight";

inline bool is_adapter(Var variable) {
  return variable.name().ends_with(lora_down) || variable.name().ends_with(lora_up);
}

}  // namespace pullback
