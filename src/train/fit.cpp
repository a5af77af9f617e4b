// The loop around the step.
#include <fmt/ranges.h>

#include <cmath>

#include "core/checked.hpp"
#include "core/fail.hpp"
#include "io/files/file.hpp"
#include "train/checkpoint/checkpoint_keeper.hpp"
#include "train/checkpoint/differences.hpp"
#include "train/checkpoint/stored.hpp"
#include "train/metrics/evaluator.hpp"
#include "train/optimizers/optimizer.hpp"
#include "train/replicas.hpp"
#include "train/running_statistics.hpp"

namespace pullback {
namespace {

std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return count / size + (count % size != 0);
}

BatchOptions batch_options(const detail::Training& training, const Dataset& data,
                           const FitOptions& options) {
  if (const std::int64_t count = options.steps.value_or(options.epochs); count < 0) {
    fail("cannot train for {} {}.", count, options.steps ? "steps" : "epochs");
  }
  if (options.accumulate < 1) fail("accumulate is {}, but must be at least 1.", options.accumulate);
  BatchOptions batches{.size = options.batch_size,
                       .drop_last = options.drop_last,
                       .processes = training.processes()};
  if (training.is_full_batch()) batches.usual_size = data.size();
  return batches;
}

struct FitLength {
  std::int64_t steps, epochs;
};

// Of a call that has come as far as `state`, perhaps in batches of another size.
FitLength length_of(const FitOptions& options, const BatchDivision& batching,
                    const FitState& state) {
  const std::int64_t per_epoch = divide_up(batching.count(), options.accumulate);
  const std::int64_t at_epoch_end =
      state.step +
      (state.batch == 0 ? 0 : divide_up(batching.count() - state.batch, options.accumulate));
  if (options.steps) {
    const std::int64_t later = std::max<std::int64_t>(*options.steps - at_epoch_end, 0);
    return {*options.steps, state.epoch + divide_up(later, per_epoch)};
  }
  return {checked_add(at_epoch_end, checked_mul(options.epochs - state.epoch, per_epoch)),
          options.epochs};
}

class FitLoop {
 public:
  FitLoop(detail::Training& training, const Dataset& data, const FitOptions& options)
      : training_(training),
        state_(training.fit),
        options_(options),
        reader_(data, training.problem.loss, training.problem.inputs,
                batch_options(training, data, options)),
        keeper_(training, options.checkpoints) {
    if (training.stepper->has_accumulated()) {
      fail("gradients have been accumulated. Update from them before calling fit.");
    }
    if (reader_.batching().largest_share() == 1 && !training.problem.inputs.empty())
      require_variance_in_one_row(training.problem.loss, training.problem.inputs);
    reader_.preview([&](std::span<const Tensor> batch) {
      training.stepper->prepare(batch, options.accumulate > 1);
    });
    prepare_validation();
    begin(settings_for(data));
  }

  Progress run() {
    keeper_.save();
    bool is_stopped = false;
    if (state_.batch > 0) begin_epoch(state_.epochs_ever);
    const std::int64_t first_step = state_.step;
    while (state_.step < progress_.total_steps && !is_out_of_patience() && !is_stopped) {
      take_step();
      if (options_.on_step) options_.on_step(progress_);
      is_stopped = options_.should_stop && options_.should_stop(progress_);
      if (training_.processes()) is_stopped = holds_anywhere(*training_.processes(), is_stopped);
      keeper_.save_if_due();
    }
    keeper_.save();
    training_.require_finite_model();

    if (state_.step == progress_.total_steps || is_out_of_patience()) {
      if (validator_ && state_.step == first_step) progress_.validation = validator_->run();
      finish();
    } else {
      progress_.ending = FitEnding::stopped;
    }
    return progress_;
  }

 private:
  void prepare_validation() {
    require_in_range("fit", {"patience", static_cast<double>(options_.patience)});
    require_in_range("fit", {"min_improvement", options_.min_improvement});
    if (!options_.validation) {
      if (options_.patience == 0 && !options_.keep_best) return;
      fail("stopping early and keeping the best model need validation data.");
    }
    const EvaluatorOptions options = {.batch_size = options_.batch_size,
                                      .threads = training_.options.threads,
                                      .processes = training_.processes()};
    with_context([] { return "validation"; },
                 [&] {
                   validator_.emplace(training_.model, training_.loss, *options_.validation,
                                      options);
                 });
    if (options_.monitor == Monitor::accuracy && !validator_->has_accuracy()) {
      fail("the loss \"{}\" is not that of a classifier, so there is no accuracy to monitor.",
           training_.loss.name());
    }
  }

  // The order of the rows in a full batch changes only the rounding, which L-BFGS takes for signal.
  bool shuffles() const {
    return options_.shuffle && !(training_.is_full_batch() && reader_.batching().count() == 1);
  }

  Settings settings_for(const Dataset& data) const {
    Settings settings = {{"rows", std::to_string(data.size())},
                         {"batch_size", std::to_string(reader_.batching().size())},
                         {"accumulate", std::to_string(options_.accumulate)}};
    if (shuffles()) settings["shuffle_seed"] = std::to_string(options_.seed);
    if (const auto choice = reader_.choice_of_rows()) settings["split"] = std::to_string(*choice);
    if (options_.drop_last) settings["drop_last"] = "true";
    if (options_.monitor == Monitor::accuracy) settings["monitor"] = "accuracy";
    if (options_.keep_best) settings["keep_best"] = "true";
    return settings;
  }

  // The saved state as this call goes on from it. A trainer that has only stepped has no settings.
  FitState continued(FitState saved, const Settings& settings, bool allow_changes) const {
    if (!saved.settings.empty()) require_same_settings(saved.settings, settings, allow_changes);
    const auto has_changed = [&](const std::string& name) {
      return saved.settings.contains(name) != settings.contains(name) ||
             (settings.contains(name) && settings.at(name) != saved.settings.at(name));
    };
    if (has_changed("rows") || has_changed("split") || has_changed("batch_size") ||
        has_changed("shuffle_seed") || saved.batch >= reader_.batching().count()) {
      saved.batch = 0;
    }
    if (has_changed("monitor") || has_changed("keep_best") || has_changed("split")) {
      saved.best.reset();
      saved.best_values.clear();
      saved.epochs_without_improvement = 0;
    }
    if (options_.steps ? saved.step > *options_.steps : saved.epoch > options_.epochs) {
      fail(
          "the checkpoint is at step {} in epoch {}, beyond the {} {} that are asked for in total.",
          saved.step, saved.epoch, options_.steps.value_or(options_.epochs),
          options_.steps ? "steps" : "epochs");
    }
    if (!has_summed_loss()) {
      saved.summed_loss.reset();
    } else if (!saved.summed_loss) {
      turn_into_totals(saved);
    }
    return saved;
  }

  bool has_summed_loss() const { return training_.problem.terms.summed.exists(); }

  // A checkpoint without the total of a summed loss has its figures as means over the batches.
  void turn_into_totals(FitState& saved) const {
    const auto size = static_cast<double>(reader_.batching().size());
    saved.summed_loss = std::exchange(saved.loss_sum, 0) / size;
    if (!saved.best || !options_.validation) return;
    saved.best->validation.loss *=
        std::max(static_cast<double>(options_.validation->size()) / size, 1.0);
  }

  void begin(const Settings& settings) {
    if (training_.processes()) {
      training_.require_alike(
          fmt::format("{} {} {} {} {}", settings, options_.epochs, options_.steps.value_or(-1),
                      options_.patience, options_.validation ? options_.validation->size() : 0),
          "data or options");
    }
    if (const std::optional<Checkpoint> checkpoint = keeper_.open()) {
      io::with_path(keeper_.file(), [&] {
        const bool allow_changes = options_.checkpoints.allow_changes;
        training_.require_fitting(*checkpoint, allow_changes);
        FitState state = continued(checkpoint->fit, settings, allow_changes);
        training_.restore(*checkpoint);
        state_ = std::move(state);
      });
    } else if (training_.resumption) {
      state_ = continued(state_, settings, training_.resumption->allow_changes);
    } else {
      state_ = {.epochs_ever = training_.history.get(History::epochs)};
      if (has_summed_loss()) state_.summed_loss = 0;
    }
    training_.resumption.reset();
    state_.settings = settings;
    state_.has_ended = false;
    const FitLength length = length_of(options_, reader_.batching(), state_);
    progress_.earlier_steps = training_.history.get(History::steps) - state_.step;
    progress_.total_steps = length.steps;
    progress_.total_epochs = length.epochs;
    report();
  }

  void begin_epoch(std::int64_t number) {
    reader_.begin_epoch(number, shuffles() ? std::optional(options_.seed) : std::nullopt);
  }

  template <class Use>
  void feed(std::int64_t batch, const Use& use) {
    if (training_.full_rows.exists()) {
      edit_value(training_.full_rows).mutable_values<std::int64_t>()[0] =
          reader_.batching().full_share();
    }
    reader_.feed(batch, use);
  }

  double loss_of_step(std::int64_t first_batch, std::int64_t end) {
    Stepper& stepper = *training_.stepper;
    if (options_.accumulate == 1 && !training_.processes()) {
      double loss = 0;
      feed(first_batch, [&](std::span<const Tensor> batch) { loss = stepper.step(batch); });
      return loss;
    }
    try {
      for (std::int64_t i = first_batch; i < end; ++i) {
        feed(i, [&](std::span<const Tensor> batch) { stepper.accumulate(batch); });
      }
      return stepper.update();
    } catch (...) {
      stepper.discard_accumulated();
      throw;
    }
  }

  // The state changes only once the step has been taken.
  void take_step() {
    const BatchDivision& batching = reader_.batching();
    const bool begins_epoch = state_.batch == 0;
    if (begins_epoch) begin_epoch(state_.epochs_ever + 1);
    const std::int64_t end =
        state_.batch + std::min(options_.accumulate, batching.count() - state_.batch);
    state_.latest_loss = with_context(
        [&] { return fmt::format("step {}", state_.step + 1); },
        [&] { return training_.recorded([&] { return loss_of_step(state_.batch, end); }); });
    if (begins_epoch) {
      training_.history.set(History::epochs, ++state_.epochs_ever);
      ++state_.epoch;
      state_.rows = state_.loss_sum = 0;
      if (state_.summed_loss) state_.summed_loss = 0;
    }
    const auto rows =
        static_cast<double>((end - 1 - state_.batch) * batching.size() + batching.rows(end - 1));
    ++state_.step;
    state_.batch = end % batching.count();
    state_.rows += rows;
    const double summed = training_.stepper->summed_loss();
    state_.loss_sum += rows * (state_.latest_loss - summed);
    if (state_.summed_loss) *state_.summed_loss += summed;

    progress_.validation.reset();
    if (validator_ && ends_epoch()) {
      progress_.validation =
          with_context([] { return "validation"; }, [&] { return validator_->run(); });
      if (state_.batch == 0) judge_epoch();
    }
    report();
  }

  bool ends_epoch() const { return state_.batch == 0 || state_.step == progress_.total_steps; }

  void report() {
    progress_.step = state_.step;
    progress_.epoch = state_.epoch;
    progress_.ends_epoch = ends_epoch();
    progress_.loss = state_.latest_loss;
    progress_.mean_loss =
        state_.summed_loss.value_or(0) + (state_.rows > 0 ? state_.loss_sum / state_.rows : 0);
    progress_.learning_rate = training_.stepper->learning_rate();
    progress_.best = state_.best;
  }

  // Whether the latest validation beats the best one.
  bool beats_best() const {
    const auto cost = [&](const Evaluation& result) {
      return options_.monitor == Monitor::loss ? result.loss : -result.accuracy.value_or(0);
    };
    const double latest = cost(*progress_.validation);
    return std::isfinite(latest) &&
           (!state_.best || latest < cost(state_.best->validation) - options_.min_improvement);
  }

  void judge_epoch() {
    ++state_.epochs_without_improvement;
    if (!beats_best()) return;
    state_.epochs_without_improvement = 0;
    state_.best = {state_.epoch, state_.step, *progress_.validation};
    if (options_.keep_best) state_.best_values = values_of(changing_variables(training_.model));
  }

  bool is_out_of_patience() const {
    return options_.patience > 0 && state_.epochs_without_improvement >= options_.patience;
  }

  // A last epoch that was cut short may be the best, but the state must not say so: a longer run
  // that resumes from here has to be the one that never stopped.
  void finish() {
    state_.has_ended = true;
    progress_.ending =
        state_.step == progress_.total_steps ? FitEnding::finished : FitEnding::no_improvement;
    if (state_.batch > 0 && validator_ && beats_best()) {
      progress_.best = {state_.epoch, state_.step, *progress_.validation};
    } else if (options_.keep_best) {
      set_values(training_.model, state_.best_values);
      training_.require_finite_model();
    }
  }

  detail::Training& training_;
  FitState& state_;
  const FitOptions& options_;
  BatchReader reader_;
  std::optional<Evaluator> validator_;
  CheckpointKeeper keeper_;
  Progress progress_;
};

}  // namespace

Progress Trainer::fit(const Dataset& data, const FitOptions& options) try {
  return FitLoop(*training_, data, options).run();
} catch (...) {
  rethrow_to_user();
}

std::int64_t Trainer::count_steps(const Dataset& data, const FitOptions& options) const {
  const BatchDivision batching(data.size(), inputs(), batch_options(*training_, data, options));
  return length_of(options, batching, {}).steps;
}

}  // namespace pullback
