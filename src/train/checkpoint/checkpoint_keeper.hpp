// The checkpoint directory of one call of `fit`.
#pragma once

#include <chrono>

#include "train/training.hpp"

namespace pullback {

/// Without a directory, it does nothing.
class CheckpointKeeper {
 public:
  CheckpointKeeper(const detail::Training& training, const CheckpointOptions& options);

  const std::filesystem::path& file() const { return file_; }
  /// Readies the directory, and gives the checkpoint to resume from, if any.
  std::optional<Checkpoint> open();

  /// Saves, unless this step has been saved.
  void save();
  void save_if_due();

 private:
  using Clock = std::chrono::steady_clock;
  bool prepare_directory() const;

  const detail::Training& training_;
  const CheckpointOptions& options_;
  std::filesystem::path file_;
  std::optional<std::int64_t> saved_step_;
  Clock::time_point saved_time_ = Clock::now();
};

}  // namespace pullback
