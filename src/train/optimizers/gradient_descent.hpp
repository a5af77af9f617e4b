// Steps of the optimisers that are formulas.
#pragma once

#include <optional>

#include "train/objective.hpp"
#include "train/optimizers/stepper.hpp"
#include "train/optimizers/update_builder.hpp"
#include "train/replicas.hpp"

namespace pullback {

/// A plain step is one plan, from the batch to the new parameters. To accumulate or to work with
/// other processes it is two: one adds to sums of gradients, and one updates from those.
class GradientDescent : public Stepper {
 public:
  GradientDescent(const Minimization& problem, const TrainerOptions& options);

  void prepare(std::span<const Tensor> batch, bool to_accumulate) override;
  double step(std::span<const Tensor> batch) override;
  double summed_loss() const override { return summed_loss_; }
  double learning_rate() const override { return learning_rate_; }
  void scale_learning_rate(double factor) override;

  double accumulate(std::span<const Tensor> batch) override;
  double update() override;
  bool has_accumulated() const override { return totals_.batches > 0; }
  void discard_accumulated() override;

 private:
  /// Made on first use, since the sums are as large as the model.
  struct Halves {
    std::vector<Var> sums;
    Objective adding, updating;
    /// What `updating` is fed: 1 over the total weight.
    Tensor scale = Tensor::scalar(0.0);
    std::optional<BucketSum> exchange = std::nullopt;
    /// State that cannot be averaged.
    std::vector<Var> counters = {};
  };
  struct Totals {
    double batches = 0, rows = 0, weight = 0, weighted_loss = 0, summed_loss = 0;
  };

  std::vector<Var> with_guards(Var second) const;
  std::span<const Tensor> run_guarded(Objective& objective, std::span<const Tensor> batch) const;
  Halves& halves();
  void combine_processes();

  const Minimization& problem_;
  InterpreterOptions running_;
  ProcessGroup* processes_;
  UpdateBuilder builder_;
  StepGradients clipped_;
  /// The squared norm of the gradients, if they are checked.
  Var norm_;
  Objective whole_;
  std::optional<Halves> halves_;
  Totals totals_;
  double learning_rate_ = 0, summed_loss_ = 0;
};

}  // namespace pullback
