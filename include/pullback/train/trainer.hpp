// Training, step by step or over a data set.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pullback/graph.hpp"
#include "pullback/interpreter.hpp"
#include "pullback/io.hpp"
#include "pullback/train/fit.hpp"
#include "pullback/train/loss.hpp"
#include "pullback/train/optimizer.hpp"
#include "pullback/train/process_group.hpp"
#include "pullback/train/schedule.hpp"

#pragma GCC visibility push(default)
namespace pullback {

namespace detail {
struct [[gnu::visibility("hidden")]] Training;
}

/// Settings for the parameters whose names match a shell pattern, such as "*/bias". Where several
/// groups match, their factors multiply and the last optimiser counts.
struct ParameterGroup {
  std::string pattern;
  /// A factor of the learning rate.
  double rate_factor = 1;
  /// A factor of the weight decay, coupled or not, and of the L1 penalty.
  double decay_factor = 1;
  /// Takes the place of the trainer's.
  std::optional<Optimizer> optimizer = {};
};

/// Options of a `Trainer`.
struct TrainerOptions {
  Optimizer optimizer = {};
  /// 0 uses every processor, within a container's quota. Results have the same bits for any number.
  int threads = 0;
  /// Scales the learning rates of all groups.
  RateSchedule schedule = {};
  std::vector<ParameterGroup> groups = {};
  /// Parameters and running statistics that match one of these patterns stay as they are. A batch
  /// norm whose statistics are frozen uses them in training too.
  std::vector<std::string> freeze = {};
  /// Limits the magnitude of each gradient element, and then the Euclidean norm of all of them
  /// together. Penalties are added afterwards.
  std::optional<double> clip_value = {};
  std::optional<double> clip_norm = {};
  /// Makes a gradient that is not finite fail its step, as such a loss does. That takes a pass over
  /// the gradients. `clip_norm` makes the same pass and includes the check.
  bool check_gradients = false;
  /// Averages gradients and running statistics over these processes, which start from the values of
  /// rank 0. All of them make the same calls of their trainers.
  std::shared_ptr<ProcessGroup> processes = {};
  /// Sees the kernel calls of each step, for profiling.
  KernelObserver observer = {};
};

/// Options of `Trainer::load_checkpoint`.
struct ResumeOptions {
  /// Goes on with other settings than the checkpoint's, such as a lower learning rate or another
  /// batch size. Another model or another kind of optimiser is refused all the same. A new order of
  /// the rows begins a new epoch.
  bool allow_changes = false;
};

/// Trains a model in place: each step changes the values of its parameters and state, and the
/// counts in its metadata from which a later trainer goes on. Edits to the model after the trainer
/// was made, freezing among them, do not reach it. One that has been moved from may only be
/// assigned to or destroyed.
class Trainer {
 public:
  /// Differentiates the model and sets up the optimiser. The first step plans. Throws if it would
  /// train a parameter in which an exporter has folded the model's structure away.
  Trainer(const Graph& model, const Loss& loss, const TrainerOptions& options = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// What a step is fed: the model's inputs that it needs, in their order, then a standard loss's
  /// `target`. They belong to the trainer's own graph.
  const std::vector<Var>& inputs() const;

  /// One update from one tensor per input, of exactly its dtype, and from any batches that were
  /// accumulated. Returns the loss before the update. If that is not finite, it changes nothing and
  /// throws an Error that names the op at fault. After the first steps with these shapes, it
  /// allocates nothing, except with L-BFGS. A batch with fewer rows than the one before counts as
  /// short in running statistics. An element set by `set_value` replaces its float32 master.
  double step(std::span<const Tensor> batch);
  double step(std::initializer_list<Tensor> batch) { return step({batch.begin(), batch.size()}); }

  /// Keeps a batch's gradient for the next update, which is that of the batches as one: a
  /// mean is weighted by rows, and a sum is added up. Returns the batch's loss.
  double accumulate(std::span<const Tensor> batch);
  double accumulate(std::initializer_list<Tensor> batch) {
    return accumulate({batch.begin(), batch.size()});
  }
  /// One update from the accumulated batches. Returns the loss of all their rows.
  double update();

  /// The number of updates so far.
  std::int64_t steps() const;
  /// The rate of the latest update, before any group's factor. For L-BFGS, its step length.
  double learning_rate() const;
  /// Multiplies all learning rates from now on, for a schedule that reacts to results.
  void scale_learning_rate(double factor);

  /// Steps through the data, which is checked first, and returns the last step's progress. A later
  /// call, of this trainer or another, goes on with the next epoch's order. Throws if no batch
  /// gives a batch norm more than one value per channel.
  Progress fit(const Dataset& data, const FitOptions& options = {});
  /// The number of steps in a whole call of `fit`, for a schedule to span.
  std::int64_t count_steps(const Dataset& data, const FitOptions& options = {}) const;

  /// Saves all that training goes on from, and your `notes`, in one atomic write. `load_model`
  /// reads the file too, if its name ends in .safetensors. Only rank 0 writes. Throws if a step has
  /// made the model's values NaN or infinite.
  void save_checkpoint(const std::filesystem::path& path, const Metadata& notes = {}) const;
  /// Takes up a checkpoint and returns its notes. If `fit` wrote it, or had been stopped when it
  /// was saved, the next `fit` continues that call. Throws, with the difference, unless it is of
  /// this model and these settings.
  Metadata load_checkpoint(const std::filesystem::path& path, const ResumeOptions& options = {});

 private:
  std::unique_ptr<detail::Training> training_;
};

}  // namespace pullback
#pragma GCC visibility pop
