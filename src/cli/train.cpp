// pullback train: fits a model to data and saves it.
#include "pullback/train.hpp"

#include <cmath>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/progress.hpp"
#include "cli/terminal.hpp"
#include "cli/training_arguments.hpp"
#include "pullback/io.hpp"
#include "pullback/transform.hpp"

namespace pullback::cli {
namespace {

// What any of the patterns would freeze. Each is tried on its own, so they may overlap.
std::vector<Var> matching_variables(const Graph& graph, const std::vector<std::string>& patterns) {
  std::vector<Var> matches;
  for (const std::string& pattern : patterns) {
    Graph trial = graph.clone();
    for (const Var variable : freeze(trial, pattern)) matches.push_back(graph[variable.name()]);
  }
  return matches;
}

struct TrainCommand {
  ModelArgument model;
  DataArguments data;
  std::vector<std::string> validation_files;
  std::string output;
  LossArgument loss;
  OptimizerArguments optimizer;
  std::vector<std::string> frozen_patterns;
  FitOptions options;
  int threads = 0;

  void declare(CLI::App& app) {
    model.declare(app);
    data.declare(app);
    add_repeated(app, "--validate", validation_files, "[NAME=]FILE",
                 "Data to evaluate on after each epoch, given like --data");
    app.add_option("-o,--output", output, "Where to save the trained model")
        ->type_name("FILE")
        ->required();
    loss.declare(app);
    optimizer.declare(app);
    CLI::Option* epochs =
        app.add_option("--epochs", options.epochs, "Passes over the data (default: 1)")
            ->type_name("N")
            ->transform(at_least(1));
    app.add_option("--steps", options.steps, "Steps in total")
        ->type_name("N")
        ->transform(at_least(1))
        ->excludes(epochs);
    app.add_flag_callback(
        "--no-shuffle", [this] { options.shuffle = false; }, "Keep the rows in their order");
    add_repeated(app, "--freeze", frozen_patterns, "GLOB",
                 "Leave the parameters and statistics with such names as they are");
    add_threads(app, threads);
  }

  void execute() {
    const Optimizer rule = optimizer.choose();
    check_model_path(output);
    Graph graph = model.load();
    const Columns columns = read_data(data.files, graph);
    const Dataset dataset(columns);
    if (!validation_files.empty()) options.validation = Dataset(read_data(validation_files, graph));
    const Loss chosen = loss.choose(model, graph, columns);
    options.batch_size = data.batch_size;
    options.seed = graph.seed();

    const Progress last = about(model.path, [&] {
      const std::vector<Var> frozen = matching_variables(graph, frozen_patterns);
      for (const Var variable : frozen) graph.freeze(variable);
      Trainer trainer(graph, chosen, {rule, threads});
      for (const Var variable : frozen) graph.unfreeze(variable);
      return fit(trainer, dataset);
    });
    save_model(graph, output);

    fmt::print("loss {:.4g}\n", last.mean_loss);
    if (!last.validation) return;
    for (const std::string& figure : describe(*last.validation)) {
      fmt::print("validation {}\n", figure);
    }
  }

  Progress fit(Trainer& trainer, const Dataset& dataset) const {
    ProgressDisplay display;
    FitOptions watched = options;
    watched.on_step = [&](const Progress& progress) {
      if (!std::isfinite(progress.loss)) {
        fail("the loss is {} at step {}, so nothing was saved. Check the data, or lower --lr.",
             std::isnan(progress.loss) ? "NaN" : "infinite", progress.step);
      }
      display.show(progress);
    };
    return trainer.fit(dataset, watched);
  }
};

}  // namespace

void add_train(CLI::App& program) {
  add_command<TrainCommand>(program, "train", "Fit the parameters to data, and save the model");
}

}  // namespace pullback::cli
