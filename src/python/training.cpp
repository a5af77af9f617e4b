// Optimisers, schedules and Trainer.
#include <mutex>

#include "python/interruption.hpp"

namespace pullback::python {
namespace {

using Path = std::filesystem::path;
using Number = std::optional<double>;

// Without the GIL, another thread could call a trainer in the middle of a step.
struct SharedTrainer {
  std::unique_lock<std::recursive_mutex> turn() {
    std::unique_lock lock(*mutex, std::try_to_lock);
    if (!lock) throw Error("another thread is using this trainer.");
    return lock;
  }

  Trainer trainer;
  std::unique_ptr<std::recursive_mutex> mutex = std::make_unique<std::recursive_mutex>();
};

void bind_schedules(nb::module_& module) {
  nb::class_<RateSchedule>(module, "RateSchedule",
                           "A factor of the learning rate, from the number of earlier steps.")
      .def(nb::init<std::string, std::function<Var(Var)>>(), "name"_a, "factor"_a);
  const schedule::OneCycleOptions usual;
  module.def_submodule("schedule", "The usual schedules of the learning rate.")
      .def("step", schedule::step, "period"_a, "factor"_a = 0.1)
      .def("exponential", schedule::exponential, "factor"_a)
      .def("polynomial", schedule::polynomial, "steps"_a, "power"_a = 1)
      .def("cosine", schedule::cosine, "steps"_a, "last"_a = 0)
      .def(
          "one_cycle",
          [](std::int64_t steps, double rise, double first, double last) {
            return schedule::one_cycle(steps, {rise, first, last});
          },
          "steps"_a, nb::kw_only(), "rise"_a = usual.rise, "first"_a = usual.first,
          "last"_a = usual.last)
      .def(
          "warm_up",
          [](std::int64_t steps, const std::optional<RateSchedule>& then) {
            return schedule::warm_up(steps, then.value_or(RateSchedule()));
          },
          "steps"_a, "then"_a = nb::none());
}

void bind_settings(nb::module_& module) {
  nb::class_<Optimizer>(module, "Optimizer",
                        "How gradients change parameters. `adam`, `sgd` and their like make them.")
      .def(
          "__init__",
          [](Optimizer* self, std::string_view name, const nb::dict& settings) {
            new (self) Optimizer(make_optimizer(name, to_attrs(settings)));
          },
          "name"_a, "settings"_a)
      .def("with_l1", &Optimizer::with_l1, "factor"_a)
      .def("with_decoupled_decay", &Optimizer::with_decoupled_decay, "factor"_a);
  nb::class_<ParameterGroup>(module, "ParameterGroup",
                             "Settings for the parameters whose names match a shell pattern.")
      .def(nb::init<std::string, double, double, std::optional<Optimizer>>(), "pattern"_a,
           nb::kw_only(), "rate_factor"_a = 1, "decay_factor"_a = 1, "optimizer"_a = nb::none());
  nb::class_<BestEpoch>(module, "BestEpoch")
      .def_ro("epoch", &BestEpoch::epoch)
      .def_ro("step", &BestEpoch::step)
      .def_ro("validation", &BestEpoch::validation);
  nb::class_<Progress>(module, "Progress", "Where a call of `fit` stands after a step.")
      .def_ro("step", &Progress::step)
      .def_ro("total_steps", &Progress::total_steps)
      .def_ro("epoch", &Progress::epoch)
      .def_ro("total_epochs", &Progress::total_epochs)
      .def_ro("ends_epoch", &Progress::ends_epoch)
      .def_ro("loss", &Progress::loss)
      .def_ro("mean_loss", &Progress::mean_loss)
      .def_ro("learning_rate", &Progress::learning_rate)
      .def_ro("validation", &Progress::validation)
      .def_ro("best", &Progress::best);
}

void make_trainer(SharedTrainer* self, const Graph& model, const Loss& loss,
                  const std::optional<Optimizer>& optimizer, int threads,
                  const std::optional<RateSchedule>& schedule,
                  const std::vector<ParameterGroup>& groups, const std::vector<std::string>& freeze,
                  Number clip_value, Number clip_norm, bool check_gradients) {
  new (self) SharedTrainer{
      Trainer(model, loss,
              {optimizer.value_or(Optimizer()), threads, schedule.value_or(RateSchedule()), groups,
               freeze, clip_value, clip_norm, check_gradients})};
}

// The batch is a list in the order of the inputs, or a dict by their names.
template <double (Trainer::*Take)(std::span<const Tensor>)>
double take_batch(SharedTrainer& self, nb::handle batch) {
  const auto turn = self.turn();
  const Vars& inputs = self.trainer.inputs();
  const bool is_named = nb::isinstance<nb::dict>(batch);
  if (!is_named && (nb::hasattr(batch, "dtype") || nb::len(batch) != inputs.size()))
    throw Error("the batch must be a list of " + std::to_string(inputs.size()) +
                " arrays, or a dict of them.");
  std::vector<Tensor> keep, tensors;
  for (const Var input : inputs) {
    const nb::object key = is_named ? nb::cast(input.name()) : nb::cast(tensors.size());
    if (is_named && !nb::borrow<nb::dict>(batch).contains(key))
      throw Error("the batch lacks \"" + printable(input.name()) + "\".");
    tensors.push_back(ArrayLike{batch[key]}.lent(input.dtype(), keep));
  }
  return interruptible([&] { return (self.trainer.*Take)(tensors); });
}

// The first Ctrl-C ends it after the step, with its checkpoint. The second ends the step.
Progress fit_patiently(Trainer& trainer, const Dataset& data, FitOptions options) {
  const InterruptWatch watch(2);
  std::exception_ptr raised;
  // Python may raise KeyboardInterrupt inside a callback too.
  const auto stops_after = [&](const std::function<bool()>& python_code) {
    const nb::gil_scoped_acquire python_runs;
    try {
      raise_pending_signals();
      return python_code();
    } catch (const nb::python_error& error) {
      if (!watch.has_heard() && !error.matches(PyExc_KeyboardInterrupt)) throw;
      raised = std::current_exception();
      return true;
    }
  };
  options.should_stop = [&, report = std::exchange(options.on_step, {}),
                         ask = options.should_stop](const Progress& progress) {
    return (report || ask || watch.has_heard()) && stops_after([&] {
             if (report) report(progress);
             return ask && ask(progress);
           });
  };
  try {
    const nb::gil_scoped_release others_run;
    Progress last = trainer.fit(data, options);
    if (!raised) return last;
  } catch (const LimitError&) {
    raise_pending_signals();
    throw;
  }
  std::rethrow_exception(raised);
}

Progress fit(SharedTrainer& self, const DataLike& data, std::int64_t batch_size,
             std::int64_t epochs, std::optional<std::int64_t> steps, bool shuffle,
             std::uint64_t seed, bool drop_last, std::int64_t accumulate,
             const std::optional<DataLike>& validation, std::string_view monitor,
             std::int64_t patience, double min_improvement, bool keep_best,
             const std::optional<Path>& checkpoints, bool resume, bool allow_changes,
             const std::optional<std::function<void(Progress)>>& on_step,
             const std::optional<std::function<bool(Progress)>>& should_stop) {
  if (monitor != "loss" && monitor != "accuracy") throw Error("monitor must be loss or accuracy.");
  const auto turn = self.turn();
  FitOptions options{batch_size,
                     epochs,
                     steps,
                     shuffle,
                     seed,
                     drop_last,
                     accumulate,
                     validation ? std::optional(to_dataset(*validation)) : std::nullopt,
                     monitor == "loss" ? Monitor::loss : Monitor::accuracy,
                     patience,
                     min_improvement,
                     keep_best,
                     {checkpoints.value_or(""), resume, allow_changes}};
  if (on_step) options.on_step = *on_step;
  if (should_stop) options.should_stop = *should_stop;
  return fit_patiently(self.trainer, to_dataset(data), std::move(options));
}

}  // namespace

void bind_training(nb::module_& module) {
  bind_schedules(module);
  bind_settings(module);
  nb::class_<SharedTrainer>(module, "Trainer", "Trains a model in place.")
      .def("__init__", make_trainer, "model"_a, "loss"_a, nb::kw_only(), "optimizer"_a = nb::none(),
           "threads"_a = 0, "schedule"_a = nb::none(), "groups"_a = nb::tuple(),
           "freeze"_a = nb::tuple(), "clip_value"_a = nb::none(), "clip_norm"_a = nb::none(),
           "check_gradients"_a = false)
      .def(
          "inputs", [](SharedTrainer& self) { return self.trainer.inputs(); },
          "What a step is fed.")
      .def("step", take_batch<&Trainer::step>, "batch"_a,
           "One update from a list or a dict of arrays. It returns the loss before that.")
      .def("accumulate", take_batch<&Trainer::accumulate>, "batch"_a,
           "Keeps a batch's gradient for the next update.")
      .def(
          "update", [](SharedTrainer& self) { return self.turn(), self.trainer.update(); },
          "One update from the accumulated batches.")
      .def("steps", [](SharedTrainer& self) { return self.turn(), self.trainer.steps(); })
      .def("learning_rate",
           [](SharedTrainer& self) { return self.turn(), self.trainer.learning_rate(); })
      .def(
          "scale_learning_rate",
          [](SharedTrainer& self, double factor) {
            self.turn(), self.trainer.scale_learning_rate(factor);
          },
          "factor"_a)
      .def("fit", fit, "data"_a, nb::kw_only(), "batch_size"_a = 0, "epochs"_a = 1,
           "steps"_a = nb::none(), "shuffle"_a = true, "seed"_a = 0, "drop_last"_a = false,
           "accumulate"_a = 1, "validation"_a = nb::none(), "monitor"_a = "loss", "patience"_a = 0,
           "min_improvement"_a = 0, "keep_best"_a = false, "checkpoints"_a = nb::none(),
           "resume"_a = false, "allow_changes"_a = false, "on_step"_a = nb::none(),
           "should_stop"_a = nb::none(),
           "Steps through the data. checkpoints is a directory for them.")
      .def(
          "save_checkpoint",
          [](SharedTrainer& self, const Path& path, const Metadata& notes) {
            self.turn(), self.trainer.save_checkpoint(path, notes);
          },
          "path"_a, "notes"_a = nb::dict())
      .def(
          "load_checkpoint",
          [](SharedTrainer& self, const Path& path, bool allow_changes) {
            return self.turn(), self.trainer.load_checkpoint(path, {allow_changes});
          },
          "path"_a, nb::kw_only(), "allow_changes"_a = false,
          "Takes up a checkpoint, and returns its notes.");
}

}  // namespace pullback::python
