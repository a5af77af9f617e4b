// Low-rank adaptation: training a small change to large weights that stay as they are.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `add_lora`.
struct LoraOptions {
  std::int64_t rank = 8;
  /// The change is multiplied by alpha / rank. By default alpha is the rank.
  std::optional<double> alpha = {};
};

/// A copy in which each matrix product with a weight whose name matches a shell pattern, such as
/// "*.[qv]_proj.*", has two adapters beside it. The weight may be quantised. Those of "NAME.weight"
/// are "NAME.lora_A.weight" and "NAME.lora_B.weight". The second starts at zero, so the model
/// computes what it did. All else is frozen.
Graph add_lora(const Graph& graph, std::string_view pattern, const LoraOptions& options = {});

/// A copy without adapters, whose weights have their change in them, and in which nothing is
/// frozen. A quantised weight becomes floating-point. If the old weight has another use, as a tied
/// embedding has, the new one is "NAME.weight_merged".
Graph merge_lora(const Graph& graph);

/// Writes the adapters alone into a directory, which PEFT's `PeftModel.from_pretrained` reads.
void save_lora(const Graph& graph, const std::filesystem::path& directory);

}  // namespace pullback
#pragma GCC visibility pop
