#include "cli/training_arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/errors.hpp"
#include "cli/terminal.hpp"

namespace pullback::cli {
namespace {

std::string usual_loss(const Graph& graph, const Columns& data) {
  if (graph.find("loss")) return "loss";
  if (!graph.outputs().empty() && graph.outputs().front().rank() == 0) {
    return graph.outputs().front().name();
  }
  const auto target = std::ranges::find(data, "target", &Dataset::Column::name);
  if (target == data.end()) {
    throw WrongCall("--loss is required: cross-entropy, mse, or a variable of the model.");
  }
  return is_floating(target->values.dtype()) ? "mse" : "cross-entropy";
}

}  // namespace

void LossArgument::declare(CLI::App& app) {
  app.add_option("--loss", name,
                 "A variable of the model, or cross-entropy or mse between its first output and "
                 "a new input `target`")
      ->type_name("NAME");
}

Loss LossArgument::choose(const ModelArgument& model, const Graph& graph,
                          const Columns& data) const {
  const std::string chosen = name.empty() ? usual_loss(graph, data) : name;
  if (name.empty()) note(fmt::format("Taking --loss {}.", chosen));
  if (!graph.find(chosen) && chosen == "cross-entropy") return Loss::cross_entropy();
  if (!graph.find(chosen) && chosen == "mse") return Loss::mse();
  return about(model.path + ": --loss is cross-entropy, mse or a variable",
               [&] { return Loss(graph[chosen]); });
}

void OptimizerArguments::declare(CLI::App& app) {
  app.add_option("--optimizer", name, "adam (default) or sgd")
      ->type_name("NAME")
      ->transform(CLI::IsMember({"adam", "sgd"}, CLI::ignore_case).description(""));
  app.add_option("--lr", learning_rate, "The learning rate (default: 0.001)")->type_name("X");
  app.add_option("--momentum", momentum, "For sgd (default: 0)")->type_name("X");
  app.add_flag("--nesterov", nesterov, "For sgd: Nesterov's momentum");
  app.add_option("--weight-decay", weight_decay, "The L2 penalty's factor (default: 0)")
      ->type_name("X");
}

Optimizer OptimizerArguments::choose() const {
  if (name != "sgd" && (momentum || nesterov)) {
    throw WrongCall("--momentum and --nesterov are for --optimizer sgd.");
  }
  try {
    if (name == "sgd") return sgd({learning_rate, momentum.value_or(0), nesterov, weight_decay});
    return adam({.learning_rate = learning_rate, .weight_decay = weight_decay});
  } catch (const Error& error) {
    throw WrongCall("{}", error.what());
  }
}

void DataArguments::declare(CLI::App& app) {
  add_repeated(app, "--data", files, "[NAME=]FILE",
               "An input's rows from an npy or IDX file, or several from a safetensors file")
      ->required();
  app.add_option("--batch", batch_size, "Rows per batch (default: the model's own, or 32)")
      ->type_name("N")
      ->transform(at_least(1));
}

Columns read_data(const std::vector<std::string>& files, const Graph& graph) {
  std::vector<std::string> names = names_of(graph.inputs());
  if (!graph.find("target")) names.emplace_back("target");
  Columns columns = read_columns(files, names);
  if (columns.empty()) {
    fail("{}: no tensor is named after an input ({}).", fmt::join(files, ", "),
         fmt::join(names, ", "));
  }
  return columns;
}

}  // namespace pullback::cli
