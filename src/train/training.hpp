// What a Trainer holds.
#pragma once

#include <memory>

#include "pullback/train/trainer.hpp"
#include "train/checkpoint/checkpoint.hpp"
#include "train/checkpoint/history.hpp"
#include "train/optimizers/stepper.hpp"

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

  /// Returns the loss that `work` returns, which uses the stepper. Its draws go on from those in
  /// the model's history, which then records them and its steps.
  template <class Work>
  double recorded(const Work& work) {
    const std::int64_t steps_before = steps();
    history.reserve();
    recall_draws();
    const double result = work();
    record(steps() - steps_before);
    return result;
  }
  std::int64_t steps() const { return problem.steps.value().item<std::int64_t>(); }

  void save(const std::filesystem::path& path, const Metadata& notes) const;
  /// Throws, with the difference, unless the checkpoint is of such a training.
  void require_fitting(const Checkpoint& checkpoint, bool allow_changes) const;
  void restore(const Checkpoint& checkpoint);

  Loss loss;
  TrainerOptions options;
  Settings settings;
  History history;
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
  /// The random key that steps advance, if any, and the same if it is among `own_state`.
  Var key, own_key;
  /// The state of `full_rows_name`, if there is one.
  Var full_rows;

  FitState fit;
  /// Set if the next call of `fit` is to continue that one.
  std::optional<ResumeOptions> resumption;

 private:
  void recall_draws();
  void record(std::int64_t new_steps);
  NamedTensors state_of(const Checkpoint& checkpoint) const;
};

}  // namespace pullback::detail
