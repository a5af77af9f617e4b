// pullback eval: loss and metrics over a data set.
#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/evaluation_report.hpp"
#include "cli/training_arguments.hpp"

namespace pullback::cli {
namespace {

struct EvalCommand {
  ModelArgument model;
  DataArguments data;
  LossArgument loss;
  ClassificationOptions classification;
  int threads = 0;
  bool json = false;

  void declare(CLI::App& app) {
    model.declare(app);
    data.declare(app);
    loss.declare(app);
    app.add_option("--top-k", classification.top_k,
                   "The k of a classifier's top-k accuracy (default: 5)")
        ->type_name("N")
        ->transform(at_least(1));
    CLI::Option* curves = app.add_flag("--curves", classification.curves,
                                       "Add a classifier's calibration and ROC curves");
    app.add_option("--bins", classification.bins, "The bins of a calibration curve (default: 10)")
        ->type_name("N")
        ->transform(at_least(1))
        ->needs(curves);
    add_threads(app, threads);
    app.add_flag("--json", json, "Print the figures as JSON, in full precision");
  }

  void execute() const {
    Graph graph = model.load();
    const bool knows_labels = !class_labels(graph).empty();
    Columns columns = read_data(data.files, graph, {.decimal = data.decimal});
    graph = about(model.path, [&] { return model_for(columns, graph); });
    const Dataset dataset(columns);
    const Loss chosen = loss.choose(model, graph, columns);
    const Evaluation result = about(model.path, [&] {
      return evaluate(graph, chosen, dataset, {data.batch_size, threads, classification});
    });
    const EvaluationReport report{result, dataset.size(), classification, class_labels(graph)};
    // Labels that these rows lack would shift the numbers of the others.
    if (!knows_labels && !report.labels.empty() && result.classification &&
        result.classification->classes.size() != report.labels.size()) {
      fail(
          "the data has {} labels, but {} has {} classes and no names for them. Give the classes "
          "as numbers.",
          report.labels.size(), model.path, result.classification->classes.size());
    }
    json ? report.print_json() : report.print();
  }
};

}  // namespace

void add_eval(CLI::App& program) {
  add_command<EvalCommand>(program, "eval", "Measure loss and metrics on a data set");
}

}  // namespace pullback::cli
