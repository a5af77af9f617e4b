// The checkpoint file, which docs/file-formats.md describes.
#pragma once

#include <filesystem>
#include <optional>

#include "pullback/io.hpp"
#include "pullback/train/fit.hpp"
#include "pullback/train/process_group.hpp"

namespace pullback {

/// What decides the course of a run, as text by name. What is not set is left out, so that a new
/// setting does not outdate older checkpoints.
using Settings = Metadata;

/// Where the latest call of `fit` stands.
struct FitState {
  Settings settings;
  /// In all calls on the model, which decides the order of the rows.
  std::int64_t epochs_ever = 0;
  std::int64_t step = 0;
  std::int64_t epoch = 0;
  /// The next batch of that epoch, or 0 once it has ended.
  std::int64_t batch = 0;
  /// The rows of the epoch so far, and the sum of their losses, but for a summed term.
  double rows = 0;
  double loss_sum = 0;
  /// The total of that term, for a loss that has one.
  std::optional<double> summed_loss;
  double latest_loss = 0;
  std::int64_t epochs_without_improvement = 0;
  /// Whether it has returned for good. Those checkpoints that it writes itself never say so.
  bool has_ended = false;
  std::optional<BestEpoch> best;
  /// Empty unless they are kept.
  NamedTensors best_values;
};

struct Checkpoint {
  /// With its values.
  Graph model;
  Settings settings;
  /// What the trainer stores beside the model: moments, counters, and a random key.
  NamedTensors state;
  FitState fit;
  Metadata notes;
};

void write_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path);

/// With processes, rank 0 reads the file for all of them.
Checkpoint read_checkpoint(const std::filesystem::path& path, ProcessGroup* processes);

}  // namespace pullback
