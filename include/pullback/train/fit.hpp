// What `Trainer::fit` takes and reports.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "pullback/train/data.hpp"
#include "pullback/train/evaluation.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// The epoch with the best validation figure.
struct BestEpoch {
  std::int64_t epoch = 0;
  std::int64_t step = 0;
  Evaluation validation;
};

/// Why a call of `fit` ended.
enum class FitEnding : std::uint8_t {
  finished,        ///< after all of its steps
  stopped,         ///< by `should_stop`
  no_improvement,  ///< out of `patience`
};

/// Where a call of `fit` stands after a step. Steps and epochs count from 1, and a resumed call
/// counts on from its checkpoint.
struct Progress {
  std::int64_t step = 0;
  std::int64_t total_steps = 0;
  std::int64_t epoch = 0;
  std::int64_t total_epochs = 0;
  /// Whether this is the last step of an epoch, or the last of `total_steps`.
  bool ends_epoch = false;
  /// The loss of this step's rows, and that of the epoch's rows so far: their mean, or their total
  /// if the loss is a sum.
  double loss = 0;
  double mean_loss = 0;
  /// As from `Trainer::learning_rate`.
  double learning_rate = 0;
  /// With validation data, at the end of an epoch: the loss and a classifier's accuracy.
  std::optional<Evaluation> validation;
  std::optional<BestEpoch> best;
  /// In the result of `fit`.
  std::optional<FitEnding> ending;
  /// The steps that the model had taken, with any trainer, before step 1 of this call.
  std::int64_t earlier_steps = 0;
};

/// The validation figure that tells the best epoch.
enum class Monitor : std::uint8_t { loss, accuracy };

/// `fit` writes a checkpoint before the first step, from time to time, and when it returns.
struct CheckpointOptions {
  /// Holds the latest one, as checkpoint.safetensors. It is made if need be. Empty means none.
  std::filesystem::path directory = {};
  /// Goes on from the directory's checkpoint, if there is one. Without this, one is an error.
  bool resume = false;
  /// As in `ResumeOptions`.
  bool allow_changes = false;
  /// The most steps and the most seconds between checkpoints. 0 sets no limit.
  std::int64_t every_steps = 0;
  double every_seconds = 60;
};

/// The file in which `fit` keeps the checkpoint of that directory.
std::filesystem::path checkpoint_file(const std::filesystem::path& directory);

/// Options of `Trainer::fit`.
struct FitOptions {
  /// Rows per batch, in all processes together. 0 means the model's own if that is fixed, and
  /// otherwise 32, or for L-BFGS all. An epoch's last batch may be short, and then counts for
  /// less in running statistics.
  std::int64_t batch_size = 0;
  std::int64_t epochs = 1;
  /// Takes the place of `epochs`: this many steps, over as many epochs as they need.
  std::optional<std::int64_t> steps = {};
  /// Visits the rows in a new order in each epoch, which `seed` and the number of epochs that the
  /// model has had decide, alike on every platform.
  bool shuffle = true;
  std::uint64_t seed = 0;
  /// Leaves out a short last batch.
  bool drop_last = false;
  /// The number of batches whose gradients make one step.
  std::int64_t accumulate = 1;

  /// Evaluated at the end of each epoch.
  std::optional<Dataset> validation = {};
  Monitor monitor = Monitor::loss;
  /// Ends the call after this many epochs in a row that do not beat the best one by more than
  /// `min_improvement`. 0 never does.
  std::int64_t patience = 0;
  double min_improvement = 0;
  /// Unless it is stopped, the call ends by giving the model the values of its best epoch.
  bool keep_best = false;

  /// By default there are none.
  CheckpointOptions checkpoints = {};

  /// Called after each step. An exception from it ends the call, and the steps so far are kept.
  std::function<void(const Progress&)> on_step = {};
  /// Asked after that. If it is true in any process, all of them return.
  std::function<bool(const Progress&)> should_stop = {};
};

}  // namespace pullback
#pragma GCC visibility pop
