// From files named on the command line to the inputs of a model.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "pullback/interpreter.hpp"
#include "pullback/train.hpp"

namespace pullback::cli {

using Columns = std::vector<Dataset::Column>;

/// The parts of NAME=FILE[:COLUMN,...]. The name is empty if the argument is only a file.
TableInput parse_data_argument(const std::string& argument);

/// --decimal.
void add_decimal(CLI::App& app, std::optional<char>& mark);

/// Reads each NAME=FILE (npy, IDX or CSV) and each FILE (safetensors or npz), for inputs of these
/// names. Other tensors in a file are left out, with a note.
Columns read_columns(const std::vector<std::string>& arguments,
                     const std::vector<std::string>& input_names, Graph& model,
                     const TableOptions& options);

std::vector<std::string> names_of(const std::vector<Var>& variables);

/// -i, --dim and --decimal.
struct FeedArguments {
  std::vector<std::string> files;
  DimArguments dims;
  std::optional<char> decimal;

  void declare(CLI::App& app);
  /// The files' tensors in their inputs' dtypes, checked against each other and against --dim.
  Feeds read(std::vector<Var> inputs, const std::vector<Var>& optional_inputs) const;
  /// One feed per input, in their order, with random values where there is no file, and then those
  /// of the optional inputs that have one. A symbol that nothing binds gets `default_size`, with a
  /// note.
  Feeds read_or_draw(const std::vector<Var>& inputs, const std::vector<Var>& optional_inputs,
                     std::int64_t default_size, std::uint64_t seed) const;
};

}  // namespace pullback::cli
