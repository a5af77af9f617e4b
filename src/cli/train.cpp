// pullback train: fits a model to data and saves it.
#include "pullback/train.hpp"

#include <cmath>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/inference_mode.hpp"
#include "cli/interruption.hpp"
#include "cli/optimizer_arguments.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/terminal.hpp"
#include "cli/training_arguments.hpp"
#include "pullback/io.hpp"
#include "pullback/mpi.hpp"

namespace pullback::cli {
namespace {

std::shared_ptr<ProcessGroup> join_job() {
#ifdef PULLBACK_HAS_MPI
  return mpi_world();
#else
  fail("--distributed needs MPI, which this build lacks. Install libopenmpi-dev and build again.");
#endif
}

void print_result(const Progress& last, bool keeps_best) {
  fmt::print("loss {:.4g}\n", last.mean_loss);
  const bool is_best = keeps_best && last.best;
  if (is_best) note(fmt::format("Kept the model of epoch {}.", last.best->epoch));
  if (!last.validation) return;
  for (const std::string& figure : describe(is_best ? last.best->validation : *last.validation)) {
    fmt::print("validation {}\n", figure);
  }
}

struct TrainCommand {
  ModelArgument model;
  DataArguments data;
  std::vector<std::string> validation_files;
  std::string output;
  LossArgument loss;
  OptimizerArguments optimizer;
  ScheduleArguments schedule;
  GroupArguments groups;
  TrainerOptions training;
  FitOptions options;
  std::string checkpoint_directory, tensorboard_directory;
  std::string monitor = "loss";
  bool is_distributed = false;

  void declare(CLI::App& app) {
    model.declare(app);
    data.declare(app);
    add_output(app, output, "Where to save the trained model")->required();
    loss.declare(app);
    declare_epochs(app);
    add_threads(app, training.threads);
    app.add_flag("--distributed", is_distributed,
                 "Share each batch among the processes that mpirun has started");
    app.add_option("--tensorboard", tensorboard_directory, "Where to write curves for TensorBoard")
        ->type_name("DIR");
    app.option_defaults()->group("Optimiser");
    declare_optimizer(app);
    app.option_defaults()->group("Validation");
    declare_validation(app);
    app.option_defaults()->group("Checkpoints");
    declare_checkpoints(app);
  }

  template <class Count>
  static CLI::Option* add_count(CLI::App& app, const std::string& name, Count& count,
                                const std::string& help) {
    return app.add_option(name, count, help)->type_name("N")->transform(at_least(1));
  }

  void declare_epochs(CLI::App& app) {
    CLI::Option* epochs =
        add_count(app, "--epochs", options.epochs, "Passes over the data, in total (default: 1)");
    add_count(app, "--steps", options.steps, "Steps in total")->excludes(epochs);
    add_count(app, "--accumulate", options.accumulate, "Batches per step (default: 1)");
    app.add_flag_callback(
        "--no-shuffle", [this] { options.shuffle = false; }, "Keep the rows in their order");
    app.add_flag("--drop-last", options.drop_last,
                 "Leave out an epoch's last batch if it is short");
  }

  void declare_optimizer(CLI::App& app) {
    optimizer.declare(app);
    schedule.declare(app);
    groups.declare(app);
    add_repeated(app, "--freeze", training.freeze, "GLOB",
                 "Leave the parameters and statistics with such names as they are");
    app.add_option("--clip-value", training.clip_value, "The most that a gradient element may be")
        ->type_name("X");
    app.add_option("--clip-norm", training.clip_norm, "The most that the gradient's norm may be")
        ->type_name("X");
    app.add_flag("--check-gradients", training.check_gradients,
                 "Stop at a gradient that is not finite, and name its op");
  }

  void declare_validation(CLI::App& app) {
    CLI::Option* validate = add_repeated(app, "--validate", validation_files, "[NAME=]FILE",
                                         "Data to evaluate on after each epoch, given like --data, "
                                         "or a share of its last rows, such as 0.1");
    app.add_option("--monitor", monitor, "What tells the best epoch: loss (default) or accuracy")
        ->type_name("NAME")
        ->transform(CLI::IsMember({"loss", "accuracy"}, CLI::ignore_case).description(""))
        ->needs(validate);
    add_count(app, "--patience", options.patience,
              "Stop after N epochs in a row that are no better")
        ->needs(validate);
    app.add_option("--min-improvement", options.min_improvement,
                   "By how much better is (default: 0)")
        ->type_name("X")
        ->needs(validate);
    app.add_flag("--keep-best", options.keep_best,
                 "Save the best epoch's model, not the last one's")
        ->needs(validate);
  }

  void declare_checkpoints(CLI::App& app) {
    CheckpointOptions& checkpoints = options.checkpoints;
    CLI::Option* directory =
        app.add_option("--checkpoint", checkpoint_directory, "Where to keep the latest checkpoint")
            ->type_name("DIR");
    add_count(app, "--checkpoint-steps", checkpoints.every_steps, "Write one every N steps")
        ->needs(directory);
    app.add_option("--checkpoint-seconds", checkpoints.every_seconds,
                   "Write one every X seconds (default: 60; 0 for never)")
        ->type_name("X")
        ->needs(directory);
    CLI::Option* resume =
        app.add_flag("--resume", checkpoints.resume, "Go on from the checkpoint, if there is one")
            ->needs(directory);
    app.add_flag("--allow-changes", checkpoints.allow_changes,
                 "Resume even with other settings, such as a lower --lr")
        ->needs(resume);
  }

  void execute() const {
    TrainerOptions settings = training;
    settings.optimizer = optimizer.choose();
    settings.groups = groups.choose();
    if (is_distributed) settings.processes = join_job();
    const bool is_complete = train(std::move(settings));
    obey_interruption();
    if (!is_complete) fail("another process was interrupted.");
  }

  // Returns whether the run came to its end. Of several processes, the first does all the writing.
  bool train(TrainerOptions settings) const {
    const bool is_first = !settings.processes || settings.processes->rank() == 0;
    if (is_first) check_output();
    const Graph graph = model.load();
    const Columns columns = read_data(data.files, graph);
    Dataset dataset(columns);
    FitOptions course = course_for(graph);
    course.validation = take_validation(graph, dataset, is_first);
    const Loss chosen = loss.choose(model, graph, columns);
    const auto make_trainer = [&] {
      return about(model.path, [&] { return Trainer(graph, chosen, settings); });
    };
    settings.schedule =
        schedule.choose([&] { return make_trainer().count_steps(dataset, course); });
    Trainer trainer = make_trainer();

    const Progress last = fit(trainer, dataset, course, is_first);
    const bool is_complete = last.ending != FitEnding::stopped;
    if (!is_first) return is_complete;
    if (!is_complete) {
      leave_checkpoint(trainer, last);
      return false;
    }
    save_model(in_inference_mode(graph, true), output);
    if (last.ending == FitEnding::no_improvement) {
      note(fmt::format("Stopped early: the last {} epochs were no better.", options.patience));
    }
    print_result(last, options.keep_best);
    return true;
  }

  void check_output() const {
    require_apart(output, data.files);
    require_apart(output, validation_files);
    if (!checkpoint_directory.empty())
      require_apart(output, checkpoint_file(checkpoint_directory), "the checkpoint");
    check_model_output(output, model.path);
  }

  // The data of --validate. If that is a share, its rows leave `dataset`.
  std::optional<Dataset> take_validation(const Graph& graph, Dataset& dataset,
                                         bool is_first) const {
    if (validation_files.empty()) return {};
    const std::optional<double> share = parse_number<double>(validation_files.front());
    if (!share) return Dataset(read_data(validation_files, graph));
    if (validation_files.size() > 1 || !(*share > 0 && *share < 1)) {
      throw WrongCall("--validate: expected files, or one share between 0 and 1, such as 0.1.");
    }
    const Dataset all = dataset;
    const std::int64_t rows = std::llround(*share * static_cast<double>(all.size()));
    if (rows == 0 || rows == all.size()) {
      fail("--validate {} leaves none of the {} rows to {} on.", *share, all.size(),
           rows == 0 ? "validate" : "train");
    }
    if (is_first) note(fmt::format("Validating on the last {} of {} rows.", rows, all.size()));
    dataset = all.rows(0, all.size() - rows);
    return all.rows(dataset.size(), all.size());
  }

  FitOptions course_for(const Graph& graph) const {
    FitOptions course = options;
    course.batch_size = data.batch_size;
    course.seed = graph.seed();
    course.monitor = monitor == "loss" ? Monitor::loss : Monitor::accuracy;
    course.checkpoints.directory = checkpoint_directory;
    course.should_stop = [](const Progress&) { return is_interrupted(); };
    return course;
  }

  Progress fit(Trainer& trainer, const Dataset& dataset, FitOptions course, bool is_first) const {
    ProgressDisplay display;
    std::optional<TensorBoardWriter> board;
    if (is_first) {
      if (!tensorboard_directory.empty()) board.emplace(tensorboard_directory);
      std::error_code unreadable;
      if (course.checkpoints.resume &&
          !std::filesystem::exists(checkpoint_file(checkpoint_directory), unreadable)) {
        note(fmt::format("{} has no checkpoint yet, so this starts afresh.", checkpoint_directory));
      }
      course.on_step = [&](const Progress& progress) {
        display.show(progress);
        if (board) board->add(progress);
      };
    }
    defer_interruptions();
    Progress last = about(model.path, [&] { return trainer.fit(dataset, course); });
    if (board) board->flush();
    return last;
  }

  // A run that was not told where to keep checkpoints is not lost for that.
  void leave_checkpoint(const Trainer& trainer, const Progress& last) const {
    std::string directory = checkpoint_directory;
    if (directory.empty()) {
      directory = output + ".checkpoint";
      for (int n = 2; !std::filesystem::create_directory(directory); ++n) {
        directory = fmt::format("{}.checkpoint{}", output, n);
      }
      trainer.save_checkpoint(checkpoint_file(directory));
    }
    note(fmt::format(
        "Interrupted after step {}. To go on, repeat the call with --checkpoint {} --resume.",
        last.step, directory));
  }
};

}  // namespace

void add_train(CLI::App& program) {
  add_command<TrainCommand>(program, "train", "Fit the parameters to data, and save the model");
}

}  // namespace pullback::cli
