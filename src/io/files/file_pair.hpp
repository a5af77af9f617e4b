// A model and its weights file, which are replaced together and read together.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "io/files/input_file.hpp"
#include "pullback/graph.hpp"

namespace pullback::io {

/// Where a save of the two goes. Making one throws if either cannot be written.
struct PairTarget {
  PairTarget(const std::filesystem::path& model_path, const std::filesystem::path& weights_path);

  /// What the model calls its weights file.
  std::filesystem::path name;
  std::filesystem::path model, weights;
};

/// Replaces both. Whenever the process dies, the model is the old or the new one, with its own
/// weights. `model_naming` gives the bytes of the model for a name of that file.
void write_model_files(const PairTarget& target,
                       const std::function<void(AtomicFile&)>& write_weights,
                       const std::function<std::string(const std::string&)>& model_naming);

/// What `read` makes of a model's file, which it is given again if it fails and the file has been
/// replaced. A save replaces the model before the weights that it names, so weights are the model's
/// own if `require_current` passes after they were opened.
Graph read_model_files(const std::filesystem::path& path,
                       const std::function<Graph(const InputFile&)>& read);

}  // namespace pullback::io
