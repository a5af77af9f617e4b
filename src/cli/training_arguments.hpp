// Arguments that train, eval and bench share.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/feeds.hpp"
#include "cli/optimizer_arguments.hpp"
#include "pullback/train.hpp"

namespace pullback::cli {

/// --loss.
struct LossArgument {
  std::string name;

  void declare(CLI::App& app);
  /// Without the option: the variable `loss`, or else a first output that is a scalar, or else
  /// cross-entropy if the `target` among the data is not floating-point.
  Loss choose(const ModelArgument& model, const Graph& graph, const Columns& data = {}) const;
};

/// --data, --batch and --decimal.
struct DataArguments {
  std::vector<std::string> files;
  std::int64_t batch_size = 0;
  std::optional<char> decimal;

  void declare(CLI::App& app);
};

/// Reads data for the graph's inputs, optional or not, and for `target`.
Columns read_data(const std::vector<std::string>& files, Graph& graph, const TableOptions& options);

/// The model that `feed_optional_inputs` makes for this data, from which it removes what has become
/// a constant of that model.
Graph model_for(Columns& data, const Graph& graph);

/// Removes the columns that only repeat the value of one of the model's constants.
void drop_constants(Columns& data, const Graph& graph);

}  // namespace pullback::cli
