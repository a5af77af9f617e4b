// The public calls of a trainer, but for `fit`.
#include "pullback/train/trainer.hpp"

#include "core/fail.hpp"
#include "io/files/file.hpp"
#include "train/training.hpp"

namespace pullback {

Trainer::Trainer(const Graph& model, const Loss& loss, const TrainerOptions& options) try
    : training_(std::make_unique<detail::Training>(model, loss, options)) {
} catch (...) {
  rethrow_to_user();
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

const std::vector<Var>& Trainer::inputs() const { return training_->problem.inputs; }

double Trainer::step(std::span<const Tensor> batch) try {
  return training_->recorded([&] { return training_->stepper->step(batch); });
} catch (...) {
  rethrow_to_user();
}

double Trainer::accumulate(std::span<const Tensor> batch) try {
  return training_->recorded([&] { return training_->stepper->accumulate(batch); });
} catch (...) {
  rethrow_to_user();
}

double Trainer::update() try {
  return training_->recorded([&] { return training_->stepper->update(); });
} catch (...) {
  rethrow_to_user();
}

std::int64_t Trainer::steps() const { return training_->steps(); }

double Trainer::learning_rate() const { return training_->stepper->learning_rate(); }

void Trainer::scale_learning_rate(double factor) {
  training_->stepper->scale_learning_rate(factor);
}

void Trainer::save_checkpoint(const std::filesystem::path& path, const Metadata& notes) const try {
  training_->save(path, notes);
} catch (...) {
  rethrow_to_user();
}

Metadata Trainer::load_checkpoint(const std::filesystem::path& path,
                                  const ResumeOptions& options) try {
  const Checkpoint checkpoint = read_checkpoint(path, training_->processes());
  io::with_path(path, [&] { training_->require_fitting(checkpoint, options.allow_changes); });
  training_->restore(checkpoint);
  training_->resumption = checkpoint.fit.has_ended ? std::nullopt : std::optional(options);
  return checkpoint.notes;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
