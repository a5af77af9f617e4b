// pullback eval: loss and accuracy over a data set.
#include <nlohmann/json.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/terminal.hpp"
#include "cli/training_arguments.hpp"

namespace pullback::cli {
namespace {

struct EvalCommand {
  ModelArgument model;
  DataArguments data;
  LossArgument loss;
  int threads = 0;
  bool json = false;

  void declare(CLI::App& app) {
    model.declare(app);
    data.declare(app);
    loss.declare(app);
    add_threads(app, threads);
    app.add_flag("--json", json, "Print the figures as JSON, in full precision");
  }

  void execute() const {
    const Graph graph = model.load();
    const Columns columns = read_data(data.files, graph);
    const Dataset dataset(columns);
    const Loss chosen = loss.choose(model, graph, columns);
    const Evaluation result = about(
        model.path, [&] { return evaluate(graph, chosen, dataset, {data.batch_size, threads}); });
    if (json) {
      nlohmann::ordered_json figures = {{"rows", dataset.size()}, {"loss", result.loss}};
      if (result.accuracy) figures["accuracy"] = *result.accuracy;
      fmt::print("{}\n", figures.dump(2));
    } else {
      for (const std::string& figure : describe(result)) fmt::print("{}\n", figure);
    }
  }
};

}  // namespace

void add_eval(CLI::App& program) {
  add_command<EvalCommand>(program, "eval", "Measure loss and accuracy on a data set");
}

}  // namespace pullback::cli
