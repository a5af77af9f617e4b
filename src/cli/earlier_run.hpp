// What a resumed call takes from its checkpoint, in place of the defaults.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pullback/train.hpp"

namespace pullback::cli {

struct EarlierRun {
  /// If it had the same optimiser.
  std::optional<double> learning_rate;
  /// The number of rows that it trained on, if they were not chosen by `Dataset::split`.
  std::optional<std::int64_t> leading_rows;
};

/// Empty unless there is a checkpoint to resume from. The first process reads it for all.
EarlierRun read_earlier_run(const CheckpointOptions& checkpoints, const std::string& optimizer,
                            ProcessGroup* processes);

}  // namespace pullback::cli
