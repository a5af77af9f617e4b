// Data from CSV files, and predictions as one.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pullback/train/data.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// The part of a CSV file that feeds one input, or a loss's `target`.
struct TableInput {
  std::string name;
  std::filesystem::path file;
  /// By their names in the header, or without one as "1", "2" and so on. By default they are those
  /// that the model remembers for this input, or else all that no other input names.
  std::vector<std::string> columns = {};
};

/// Options of `load_tables`.
struct TableOptions {
  /// '.' or ','. It is needed only where no cell tells what 1,234 means.
  std::optional<char> decimal = {};
  /// Keeps the columns' names and new classes in the model's metadata. Off, the model stays as it
  /// is, and must know the classes.
  bool remember = true;
};

/// The rows for each input, in its dtype and shape. One column of text, for `target` or for an
/// input of integers, holds classes, which are numbered in sorted order unless the model has them
/// already.
std::vector<Dataset::Column> load_tables(Graph& model, const std::vector<TableInput>& inputs,
                                         const TableOptions& options = {});

/// The classes that the model remembers for an input, by number. Empty if it has none.
std::vector<std::string> class_labels(const Graph& model, std::string_view input = "target");

/// Writes a CSV file with a row for each example, from the values of the model's outputs. If the
/// model remembers classes, the first column, "class", is the predicted one. Text that a
/// spreadsheet would take for a formula or a number gets an apostrophe before it, which
/// `load_tables` removes.
void save_predictions(const Graph& model, const std::vector<Tensor>& outputs,
                      const std::filesystem::path& path);

}  // namespace pullback
#pragma GCC visibility pop
