// pullback eval: loss and metrics over a data set.
#include <nlohmann/json.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/terminal.hpp"
#include "cli/training_arguments.hpp"

namespace pullback::cli {
namespace {

using Figures = nlohmann::ordered_json;

std::span<const std::int64_t> predictions_for(const Tensor& confusion, std::size_t label) {
  const std::int64_t classes = confusion.shape().front();
  return confusion.values<std::int64_t>().subspan(label * classes, classes);
}

template <class Metrics>
void add_class_figures(Figures& figures, const Metrics& metrics) {
  figures["precision"] = metrics.precision;
  figures["recall"] = metrics.recall;
  figures["f1"] = metrics.f1;
  figures["roc_auc"] = metrics.roc_auc ? Figures(*metrics.roc_auc) : Figures();
}

Figures figures_of(const Evaluation& result, std::int64_t rows, std::int64_t top_k) {
  Figures figures = {{"rows", rows}, {"loss", result.loss}};
  if (result.perplexity) figures["perplexity"] = *result.perplexity;
  if (result.accuracy) figures["accuracy"] = *result.accuracy;
  if (const auto& errors = result.regression) {
    figures.update({{"mse", errors->mse}, {"mae", errors->mae}, {"r2", errors->r2}});
  }
  if (const auto& all = result.classification) {
    figures.update({{"top_k", top_k}, {"top_k_accuracy", all->top_k_accuracy}});
    add_class_figures(figures, *all);
    Figures classes, confusion;
    for (const ClassMetrics& one : all->classes) {
      if (all->confusion) confusion.push_back(predictions_for(*all->confusion, classes.size()));
      classes.push_back({{"support", one.support}});
      add_class_figures(classes.back(), one);
    }
    figures.update({{"classes", classes}, {"confusion", confusion}});
  }
  return figures;
}

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

void print_classes(const ClassificationMetrics& all) {
  std::vector<std::vector<std::string>> table = {
      {"class", "labels", "precision", "recall", "F1", "ROC AUC"}};
  for (const ClassMetrics& one : all.classes) {
    table.push_back({std::to_string(table.size() - 1), std::to_string(one.support),
                     percent(one.precision), percent(one.recall), percent(one.f1),
                     one.roc_auc ? fmt::format("{:.4f}", *one.roc_auc) : "-"});
  }
  fmt::print("\n");
  print_table(table);
}

void print_confusion(const Tensor& confusion) {
  std::vector<std::vector<std::string>> table = {{"label \\ prediction"}};
  for (std::int64_t label = 0; label < confusion.shape().front(); ++label) {
    table.front().push_back(std::to_string(label));
    std::vector<std::string>& row = table.emplace_back(1, std::to_string(label));
    for (const std::int64_t count : predictions_for(confusion, label))
      row.push_back(std::to_string(count));
  }
  fmt::print("\n");
  print_table(table);
}

void print_classification(const ClassificationMetrics& all, std::int64_t top_k) {
  constexpr std::size_t most_classes_in_tables = 20;
  if (top_k < std::ssize(all.classes)) {
    fmt::print("top-{} accuracy {}\n", top_k, percent(all.top_k_accuracy));
  }
  fmt::print("precision {}\nrecall {}\nF1 {}\n", percent(all.precision), percent(all.recall),
             percent(all.f1));
  if (all.roc_auc) fmt::print("ROC AUC {:.4f}\n", *all.roc_auc);
  if (all.classes.size() > most_classes_in_tables) {
    return note(
        fmt::format("--json has the figures of each of the {} classes.", all.classes.size()));
  }
  print_classes(all);
  print_confusion(*all.confusion);
}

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
    add_threads(app, threads);
    app.add_flag("--json", json, "Print the figures as JSON, in full precision");
  }

  void execute() const {
    Graph graph = model.load();
    Columns columns = read_data(data.files, graph);
    graph = about(model.path, [&] { return model_for(columns, graph); });
    const Dataset dataset(columns);
    const Loss chosen = loss.choose(model, graph, columns);
    const Evaluation result = about(model.path, [&] {
      return evaluate(graph, chosen, dataset, {data.batch_size, threads, classification});
    });
    if (json)
      return fmt::print("{}\n", figures_of(result, dataset.size(), classification.top_k).dump(2));
    for (const std::string& figure : describe(result)) fmt::print("{}\n", figure);
    if (result.classification) print_classification(*result.classification, classification.top_k);
    if (const auto& errors = result.regression) {
      fmt::print("MSE {:.4g}\nMAE {:.4g}\nR2 {:.4f}\n", errors->mse, errors->mae, errors->r2);
    }
  }
};

}  // namespace

void add_eval(CLI::App& program) {
  add_command<EvalCommand>(program, "eval", "Measure loss and metrics on a data set");
}

}  // namespace pullback::cli
