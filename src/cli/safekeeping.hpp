// Seeing to it that the work of a long run ends up in a file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "pullback/io.hpp"
#include "pullback/train.hpp"

namespace pullback::cli {

/// Where a trained model goes.
struct Destination {
  std::string path, weights;

  /// Saves the model beside its place and removes it again, which throws whatever `save` would.
  void rehearse(const Graph& model) const;
  /// If that fails, the model goes to a spare place, which the Error names.
  void save(const Graph& model) const;
  /// Saves a checkpoint in a new directory, and returns that. None if no spare place takes it.
  std::optional<std::filesystem::path> leave_checkpoint(const Trainer& trainer) const;
};

}  // namespace pullback::cli
