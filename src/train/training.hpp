// What a Trainer holds.
#pragma once

#include <memory>

#include "pullback/train/trainer.hpp"
#include "train/checkpoint.hpp"
#include "train/stepper.hpp"

namespace pullback::detail {

struct Training {
  Training(const Graph& original, Loss model_loss, TrainerOptions trainer_options);

  ProcessGroup* processes() const { return options.processes.get(); }
  bool is_first_process() const { return !options.processes || options.processes->rank() == 0; }
  /// Whether a step is meant to see all of the data.
  bool is_full_batch() const;

  /// Throws if a value of the model has become NaN or infinite.
  void require_finite_model() const;
  /// Throws unless this text is the same in every process.
  void require_alike(const std::string& text, std::string_view what) const;

  void save(const std::filesystem::path& path, const Metadata& notes) const;
  /// Throws, with the difference, unless the checkpoint is of such a training.
  void require_fitting(const Checkpoint& checkpoint, bool allow_changes) const;
  void restore(const Checkpoint& checkpoint);

  Loss loss;
  TrainerOptions options;
  Settings settings;
  /// The model as it was given. It shares its stored values with the user's, and with `graph`.
  Graph model;
  std::vector<Var> frozen;
  /// What steps run.
  Graph graph;
  Minimization problem;
  std::unique_ptr<Stepper> stepper;
  /// What changes in `graph` and is not in `model`.
  std::vector<Var> own_state;
  /// What changes in `model` and was finite at the start.
  std::vector<Var> watched;

  FitState fit;
  /// Set if the next call of `fit` is to continue that one.
  std::optional<ResumeOptions> resumption;
};

}  // namespace pullback::detail
