// pullback train: fits a model to data and saves it.
#include "pullback/train.hpp"

#include <algorithm>
#include <cstdio>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/earlier_run.hpp"
#include "cli/errors.hpp"
#include "cli/inference_mode.hpp"
#include "cli/interruption.hpp"
#include "cli/job.hpp"
#include "cli/optimizer_arguments.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/safekeeping.hpp"
#include "cli/terminal.hpp"
#include "cli/training_arguments.hpp"
#include "pullback/io.hpp"
#include "pullback/transform.hpp"

namespace pullback::cli {
namespace {

// The model is saved by now, so a failure to print these figures is not the run's.
void print_result(const Progress& last, bool keeps_best) {
  std::string text = fmt::format("loss {:.4g}\n", last.mean_loss);
  const bool is_best = keeps_best && last.best;
  if (is_best) note(fmt::format("Kept the model of epoch {}.", last.best->epoch));
  if (last.validation) {
    for (const std::string& figure : describe(is_best ? last.best->validation : *last.validation))
      text += fmt::format("validation {}\n", figure);
  }
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    note("The model is saved, but standard output did not take its figures.");
}

// Returns the names of what it has unfrozen. Each pattern is tried on its own, so they may overlap.
std::vector<std::string> unfreeze_all(Graph& graph, const std::vector<std::string>& patterns) {
  std::vector<std::string> names;
  for (const std::string& pattern : patterns) {
    Graph trial = graph.clone();
    for (const Var variable : unfreeze(trial, pattern, {.constants_too = true}))
      names.push_back(variable.name());
  }
  for (const std::string& name : names) graph.unfreeze(graph[name]);
  return names;
}

void copy_training(const Graph& trained, Graph& model) {
  for (const VarKind kind : {VarKind::parameter, VarKind::state}) {
    for (const Var each : trained.variables(kind))
      model.set_value(model[each.name()], each.value());
  }
  model.set_metadata(trained.metadata());
}

void note_unread(const Columns& columns, const Graph& graph, const Trainer& trainer) {
  for (const Dataset::Column& column : columns) {
    if (!graph.find(column.name).exists() ||
        std::ranges::count(trainer.inputs(), column.name, &Var::name) > 0)
      continue;
    note(fmt::format("{}: the loss does not depend on \"{}\", so that is left out.", column.source,
                     column.name));
  }
}

std::string how_to_resume(const std::filesystem::path& directory) {
  return fmt::format("To go on from {}, repeat the call with --checkpoint {} --resume.",
                     checkpoint_file(directory).string(), directory.string());
}

struct TrainCommand {
  ModelArgument model;
  DataArguments data;
  std::vector<std::string> validation_files, unfrozen_patterns, adapted_patterns;
  LoraOptions lora;
  std::string adapter_directory;
  Destination output;
  LossArgument loss;
  OptimizerArguments optimizer;
  ScheduleArguments schedule;
  GroupArguments groups;
  TrainerOptions training;
  FitOptions options;
  std::string checkpoint_directory, tensorboard_directory;
  std::string monitor = "loss";
  JobArguments job;

  void declare(CLI::App& app) {
    model.declare(app);
    data.declare(app);
    add_output(app, output.path, "Where to save the trained model")->required();
    add_weights(app, output.weights);
    loss.declare(app);
    declare_epochs(app);
    add_threads(app, training.threads);
    job.declare(app);
    app.add_option("--tensorboard", tensorboard_directory, "Where to write curves for TensorBoard")
        ->type_name("DIR");
    app.option_defaults()->group("Optimiser");
    declare_optimizer(app);
    app.option_defaults()->group("Adapters");
    declare_adapters(app);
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
    add_repeated(app, "--unfreeze", unfrozen_patterns, "GLOB",
                 "Train the constants and the frozen variables with such names too");
    app.add_option("--clip-value", training.clip_value, "The most that a gradient element may be")
        ->type_name("X");
    app.add_option("--clip-norm", training.clip_norm, "The most that the gradient's norm may be")
        ->type_name("X");
    app.add_flag("--check-gradients", training.check_gradients,
                 "Stop at a gradient that is not finite, and name its op");
  }

  void declare_adapters(CLI::App& app) {
    CLI::Option* adapt = add_repeated(app, "--lora", adapted_patterns, "GLOB",
                                      "Train only adapters beside the weights with such names");
    add_count(app, "--lora-rank", lora.rank, "Their rank (default: 8)")->needs(adapt);
    app.add_option("--lora-alpha", lora.alpha, "They count alpha / rank times (default: the rank)")
        ->type_name("X")
        ->needs(adapt);
    app.add_option("--adapters", adapter_directory, "Also save them alone, as PEFT loads them")
        ->type_name("DIR")
        ->needs(adapt);
  }

  void declare_validation(CLI::App& app) {
    CLI::Option* validate = add_repeated(app, "--validate", validation_files, "[NAME=]FILE",
                                         "Data to evaluate on after each epoch, given like --data, "
                                         "or a share of its rows to hold out, such as 0.1");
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
    survive_failed_writes();
    TrainerOptions settings = training;
    settings.optimizer = optimizer.choose();
    settings.groups = groups.choose();
    settings.processes = job.join();
    const bool is_complete = train(std::move(settings));
    obey_interruption();
    if (!is_complete) fail("another process was interrupted.");
  }

  // Returns whether the run came to its end. Of several processes, the first does all the writing.
  bool train(TrainerOptions settings) const {
    const bool is_first = !settings.processes || settings.processes->rank() == 0;
    if (is_first) check_output();
    Graph original = model.load();
    for (const std::string& pattern : adapted_patterns)
      original = about(model.path, [&] { return add_lora(original, pattern, lora); });
    const std::vector<std::string> unfrozen =
        about(model.path, [&] { return unfreeze_all(original, unfrozen_patterns); });
    Columns columns = read_data(data.files, original, {.decimal = data.decimal});
    Graph graph = about(model.path, [&] { return model_for(columns, original); });
    Dataset dataset(columns);

    FitOptions course = course_for(graph);
    const EarlierRun earlier =
        read_earlier_run(course.checkpoints, optimizer.name, settings.processes.get());
    course.validation = take_validation(graph, earlier, dataset, is_first);
    OptimizerArguments resumed = optimizer;
    if (!resumed.learning_rate) resumed.learning_rate = earlier.learning_rate;
    settings.optimizer = resumed.choose();
    const Loss chosen = loss.choose(model, graph, columns);
    const auto make_trainer = [&] {
      return about(model.path, [&] { return Trainer(graph, chosen, settings); });
    };
    settings.schedule =
        schedule.choose([&] { return make_trainer().count_steps(dataset, course); });
    Trainer trainer = make_trainer();

    defer_interruptions();
    if (!is_first) {
      return about(model.path, [&] { return trainer.fit(dataset, course); }).ending !=
             FitEnding::stopped;
    }
    note_unread(columns, graph, trainer);
    Graph result = in_inference_mode(original, true);
    output.rehearse(result);
    const Progress last = fit_in_view(trainer, dataset, course);
    if (last.ending == FitEnding::stopped) {
      report_interruption(trainer, last);
      return false;
    }
    copy_training(graph, result);
    for (const std::string& name : unfrozen) result.freeze(result[name]);
    output.save(result);
    if (!adapter_directory.empty())
      about(model.path, [&] { save_lora(result, adapter_directory); });
    if (last.ending == FitEnding::no_improvement) {
      note(fmt::format("Stopped early: the last {} epochs were no better.", options.patience));
    }
    print_result(last, options.keep_best);
    return true;
  }

  void check_output() const {
    for (const std::filesystem::path& file : written_files(output.path, output.weights)) {
      require_apart(file, data.files);
      require_apart(file, validation_files);
      if (!checkpoint_directory.empty())
        require_apart(file, checkpoint_file(checkpoint_directory), "the checkpoint");
    }
    check_model_output(output.path, model.path, output.weights);
  }

  // The data of --validate. If that is a share, its rows leave `dataset`.
  std::optional<Dataset> take_validation(Graph& graph, const EarlierRun& earlier, Dataset& dataset,
                                         bool is_first) const {
    if (validation_files.empty()) return {};
    const std::optional<double> share = parse_number<double>(validation_files.front());
    if (!share) {
      Columns columns =
          read_data(validation_files, graph, {.decimal = data.decimal, .remember = false});
      drop_constants(columns, graph);
      return Dataset(columns);
    }
    if (validation_files.size() > 1 || !(*share > 0 && *share < 1)) {
      throw WrongCall("--validate: expected files, or one share between 0 and 1, such as 0.1.");
    }
    const Dataset all = dataset;
    auto [kept, held_out] = about("--validate", [&] { return all.split(*share); });
    // A run must not go on to validate on rows that it has trained on.
    const bool keeps_last = earlier.leading_rows == kept.size();
    if (is_first) {
      note(fmt::format("Validating on {}{} of {} rows{}.", keeps_last ? "the last " : "",
                       held_out.size(), all.size(),
                       keeps_last ? ", as the checkpoint's run did" : ", from all over the data"));
    }
    dataset = keeps_last ? all.rows(0, kept.size()) : kept;
    return keeps_last ? all.rows(kept.size(), all.size()) : held_out;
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

  // Shows the progress. The steps before a failure are kept.
  Progress fit_in_view(Trainer& trainer, const Dataset& dataset, FitOptions course) const {
    std::optional<TensorBoardWriter> board;
    if (!tensorboard_directory.empty()) board.emplace(tensorboard_directory);
    bool has_stepped = false;
    Progress last;
    try {
      ProgressDisplay display;
      course.on_step = [&](const Progress& progress) {
        has_stepped = true;
        display.show(progress);
        if (board) board->add(progress);
      };
      last = about(model.path, [&] { return trainer.fit(dataset, course); });
    } catch (const std::exception&) {
      if (const auto spare = has_stepped ? output.leave_checkpoint(trainer) : std::nullopt)
        note("The steps so far are kept. " + how_to_resume(*spare));
      throw;
    }
    try {
      if (board) board->flush();
    } catch (const Error& error) {
      note(fmt::format("The curves are incomplete: {}", error.what()));
    }
    return last;
  }

  // A run that was not told where to keep checkpoints is not lost for that.
  void report_interruption(const Trainer& trainer, const Progress& last) const {
    const std::optional<std::filesystem::path> directory =
        checkpoint_directory.empty() ? output.leave_checkpoint(trainer) : checkpoint_directory;
    note(fmt::format("Interrupted after step {}. {}", last.step,
                     directory ? how_to_resume(*directory) : "No place took a checkpoint."));
  }
};

}  // namespace

void add_train(CLI::App& program) {
  add_command<TrainCommand>(program, "train", "Fit the parameters to data, and save the model");
}

}  // namespace pullback::cli
