// The part of a trainer that turns batches into updates.
#pragma once

#include <span>
#include <vector>

#include "pullback/graph.hpp"
#include "train/loss/loss_terms.hpp"

namespace pullback {

/// A stepper adds its state to the graph of the loss. All that a checkpoint must hold is there by
/// the end of its constructor. The calls are those of Trainer.
class Stepper {
 public:
  virtual ~Stepper() = default;

  /// Checks a batch and plans for its shapes, for `accumulate` or else for `step`.
  virtual void prepare(std::span<const Tensor> batch, bool to_accumulate) = 0;
  virtual double step(std::span<const Tensor> batch) = 0;
  /// The part of the latest update's loss that is a sum over its rows.
  virtual double summed_loss() const = 0;
  virtual double learning_rate() const = 0;
  virtual void scale_learning_rate(double factor) = 0;

  virtual double accumulate(std::span<const Tensor> batch) = 0;
  virtual double update() = 0;
  virtual bool has_accumulated() const = 0;
  virtual void discard_accumulated() = 0;
};

/// What is to be minimised.
struct Minimization {
  explicit Minimization(Var scalar_loss);

  /// Builds those of a scalar for each parameter. Half-precision ones have theirs in float32.
  std::vector<Var> gradients_of(Var scalar) const;

  Var loss;
  /// Those that the loss needs.
  std::vector<Var> inputs, parameters;
  /// For each parameter.
  std::vector<Var> masters, gradients;
  LossTerms terms;
  /// The model's state that a run of the loss changes.
  std::vector<Var> updated_state;
  /// The int64 state that counts updates.
  Var steps;
};

}  // namespace pullback
