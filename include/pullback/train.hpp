// Training and evaluating models.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pullback/graph.hpp"

namespace pullback {

namespace detail {
struct OptimizerRule;
}

/// How gradients change parameters. It holds settings alone; each trainer keeps its own moments.
class Optimizer {
 public:
  /// Adam with its defaults.
  Optimizer();

 private:
  friend struct detail::OptimizerRule;
  explicit Optimizer(std::shared_ptr<const detail::OptimizerRule> rule) : rule_(std::move(rule)) {}
  std::shared_ptr<const detail::OptimizerRule> rule_;
};

struct SgdOptions {
  double learning_rate = 0.001;
  double momentum = 0;
  /// Steps from where the momentum is about to lead.
  bool nesterov = false;
  /// This multiple of each parameter is added to its gradient.
  double weight_decay = 0;
};

struct AdamOptions {
  double learning_rate = 0.001;
  /// The weights of the old values in the running means of the gradient and of its square.
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// This multiple of each parameter is added to its gradient.
  double weight_decay = 0;
};

/// Stochastic gradient descent.
Optimizer sgd(const SgdOptions& options = {});
/// Adam, with bias correction.
Optimizer adam(const AdamOptions& options = {});

/// What training minimises. It is attached to a private copy of the model, which stays as it is.
class Loss {
 public:
  /// The mean of a floating-point variable of the model.
  Loss(Var variable);
  /// Softmax cross-entropy between the model's first output, with classes on its last axis, and
  /// the class numbers in a new int64 input `target`.
  static Loss cross_entropy();
  /// Mean squared error between the model's first output and a new input `target` of its type.
  static Loss mse();

  /// Builds the loss in `model`, which finds a variable by its name, and returns the scalar.
  Var attach(Graph& model) const;

 private:
  explicit Loss(std::function<Var(Graph&)> build) : build_(std::move(build)) {}
  std::function<Var(Graph&)> build_;
};

/// `values` in `dtype`, if that is float to float or changes no element. Throws otherwise.
Tensor convert_data(const Tensor& values, DType dtype);

/// Examples for a model: for each input a tensor, whose first axis counts the rows.
class Dataset {
 public:
  /// The rows for one input. Batches are converted as by `convert_data`, and gain or lose axes of
  /// extent 1 to fit the input.
  struct Column {
    std::string name;
    Tensor values;
    /// Where the values are from, such as a file, for error messages.
    std::string source = {};
  };

  /// Throws unless the columns have distinct names and the same, positive number of rows.
  explicit Dataset(const std::vector<Column>& columns);
  Dataset(std::initializer_list<Column> columns) : Dataset(std::vector<Column>(columns)) {}

  /// The number of rows.
  std::int64_t size() const;

 private:
  friend class BatchReader;
  std::shared_ptr<const std::vector<Column>> columns_;
};

struct EvaluateOptions {
  /// 0 means the model's own if that is fixed, and 32 otherwise.
  std::int64_t batch_size = 0;
  /// 0 uses every processor.
  int threads = 0;
};

struct Evaluation {
  /// The mean over batches, each weighted by its rows.
  double loss = 0;
  /// For a cross-entropy with class numbers: the fraction of them whose logit is the largest.
  std::optional<double> accuracy;
};

/// Runs the model in inference mode over all of the data.
Evaluation evaluate(const Graph& model, const Loss& loss, const Dataset& data,
                    const EvaluateOptions& options = {});

/// Where a call of `fit` stands after a step. Steps and epochs count from 1.
struct Progress {
  std::int64_t step = 0;
  std::int64_t total_steps = 0;
  std::int64_t epoch = 0;
  std::int64_t total_epochs = 0;
  /// Whether this is the last step of an epoch, or of the call.
  bool ends_epoch = false;
  /// The loss of this step's batch, and the mean over the epoch's rows so far.
  double loss = 0;
  double mean_loss = 0;
  /// With validation data, at the end of an epoch.
  std::optional<Evaluation> validation;
};

struct FitOptions {
  /// 0 means the model's own if that is fixed, and 32 otherwise. An epoch's last batch may be
  /// short.
  std::int64_t batch_size = 0;
  std::int64_t epochs = 1;
  /// Takes the place of `epochs`: this many steps, over as many epochs as they need.
  std::optional<std::int64_t> steps = std::nullopt;
  /// Visits the rows in a new order in each epoch, which `seed` decides alike on every platform.
  bool shuffle = true;
  std::uint64_t seed = 0;
  /// Evaluated at the end of each epoch.
  std::optional<Dataset> validation = std::nullopt;
  /// Called after each step. An exception from it ends the call, and the steps so far are kept.
  std::function<void(const Progress&)> on_step = nullptr;
};

struct TrainerOptions {
  Optimizer optimizer = {};
  /// 0 uses every processor. Results have the same bits for any number.
  int threads = 0;
  /// Sees the kernel calls of each step, for profiling.
  KernelObserver observer = nullptr;
};

/// Trains a model in place: each step changes the values of its parameters and state, and nothing
/// else. Edits to the model after the trainer was made, freezing among them, do not reach it.
class Trainer {
 public:
  Trainer(const Graph& model, const Loss& loss, const TrainerOptions& options = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// What a step is fed: the model's inputs that it needs, in their order, then a standard loss's
  /// `target`. They belong to the trainer's own graph.
  const std::vector<Var>& inputs() const;

  /// One update from one tensor per input, of exactly its dtype. Returns the loss before the
  /// update. After the first steps with these shapes, it allocates nothing.
  double step(std::span<const Tensor> batch);
  double step(std::initializer_list<Tensor> batch) { return step({batch.begin(), batch.size()}); }

  /// Steps through the data, which is checked first, and returns the last step's progress. A later
  /// call goes on with the next epoch's order.
  Progress fit(const Dataset& data, const FitOptions& options = {});

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace pullback
