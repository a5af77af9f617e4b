// The training step, and the loop around it.
#include "core/checked.hpp"
#include "core/fail.hpp"
#include "passes/simplify.hpp"
#include "pullback/train.hpp"
#include "pullback/transform.hpp"
#include "train/batch_reader.hpp"
#include "train/evaluator.hpp"
#include "train/objective.hpp"
#include "train/optimizer.hpp"

namespace pullback {
namespace {

Graph loss_graph(const Graph& model, const Loss& loss) {
  Graph training = for_training(model);
  return simplify_before_differentiation({loss.attach(training)});
}

Objective training_step(Var loss, const TrainerOptions& options) {
  return {{loss},
          minimize(loss, options.optimizer),
          {.threads = options.threads, .observer = options.observer}};
}

std::int64_t total_steps(const FitOptions& options, std::int64_t batches) {
  if (const std::int64_t count = options.steps.value_or(options.epochs); count < 0) {
    fail("cannot train for {} {}.", count, options.steps ? "steps" : "epochs");
  }
  return options.steps ? *options.steps : checked_mul(options.epochs, batches);
}

}  // namespace

struct Trainer::Impl {
  Impl(const Graph& model, Loss model_loss, const TrainerOptions& options)
      : inference(for_inference(model)),
        training(loss_graph(model, model_loss)),
        loss(std::move(model_loss)),
        threads(options.threads),
        objective(training_step(training.outputs().front(), options)) {}

  /// Both share their stored values with the model, which therefore need not outlive the trainer.
  Graph inference;
  Graph training;
  Loss loss;
  int threads;
  Objective objective;
  /// Over all calls of `fit`.
  std::uint64_t epochs_begun = 0;
};

Trainer::Trainer(const Graph& model, const Loss& loss, const TrainerOptions& options)
    : impl_(std::make_unique<Impl>(model, loss, options)) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

const std::vector<Var>& Trainer::inputs() const { return impl_->objective.inputs(); }

double Trainer::step(std::span<const Tensor> batch) {
  return impl_->objective.run(batch).front().item();
}

Progress Trainer::fit(const Dataset& data, const FitOptions& options) {
  BatchReader reader(data, impl_->objective, options.batch_size);
  std::optional<Evaluator> validator;
  if (options.validation) {
    with_context([] { return "validation"; },
                 [&] {
                   validator.emplace(impl_->inference, impl_->loss, *options.validation,
                                     EvaluateOptions{options.batch_size, impl_->threads});
                 });
  }

  const std::int64_t batches = reader.batches();
  Progress progress{.total_steps = total_steps(options, batches)};
  progress.total_epochs = progress.total_steps / batches + (progress.total_steps % batches != 0);
  while (progress.step < progress.total_steps) {
    if (options.shuffle) reader.shuffle(options.seed, impl_->epochs_begun);
    ++impl_->epochs_begun;
    ++progress.epoch;
    progress.ends_epoch = false;
    progress.validation.reset();
    double loss_sum = 0;
    double rows = 0;
    for (std::int64_t batch = 0; !progress.ends_epoch; ++batch) {
      progress.loss = step(reader.read(batch));
      ++progress.step;
      const auto weight = static_cast<double>(reader.rows(batch));
      loss_sum += weight * progress.loss;
      rows += weight;
      progress.mean_loss = loss_sum / rows;
      progress.ends_epoch = batch + 1 == batches || progress.step == progress.total_steps;
      if (progress.ends_epoch && validator) progress.validation = validator->run();
      if (options.on_step) options.on_step(progress);
    }
  }
  return progress;
}

}  // namespace pullback
