#include "cli/training_arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/errors.hpp"
#include "cli/terminal.hpp"

namespace pullback::cli {
namespace {

std::string usual_loss(const Graph& graph, const Columns& data) {
  if (graph.find("loss").exists()) return "loss";
  if (!graph.outputs().empty() && graph.outputs().front().rank() == 0) {
    return graph.outputs().front().name();
  }
  const auto target = std::ranges::find(data, "target", &Dataset::Column::name);
  if (target == data.end()) {
    throw WrongCall("--loss is required: cross-entropy, mse, or a variable of the model.");
  }
  if (is_floating(target->values.dtype())) {
    throw WrongCall(
        "--loss is required for a floating-point target: mse or mae for a regression, "
        "cross-entropy or binary-cross-entropy for a classifier.");
  }
  return "cross-entropy";
}

}  // namespace

void LossArgument::declare(CLI::App& app) {
  app.add_option(
         "--loss", name,
         "A variable of the model, or cross-entropy, binary-cross-entropy, next-token, mse or mae "
         "between its first output and a new input `target`")
      ->type_name("NAME");
}

Loss LossArgument::choose(const ModelArgument& model, const Graph& graph,
                          const Columns& data) const {
  const std::string chosen = name.empty() ? usual_loss(graph, data) : name;
  if (name.empty()) note(fmt::format("Taking --loss {}.", chosen));
  const auto target = std::ranges::find(data, "target", &Dataset::Column::name);
  if ((chosen == "mse" || chosen == "mae") && target != data.end() &&
      !is_floating(target->values.dtype()) && !class_labels(graph).empty()) {
    fail("{}: the target holds labels such as \"{}\", but {} needs numbers.", target->source,
         class_labels(graph).front(), chosen);
  }
  if (target != data.end() && !graph.find("target").exists() && graph.find(chosen).exists()) {
    note(fmt::format("{}: the loss \"{}\" has no \"target\", so that is left out.", target->source,
                     chosen));
  }
  return about(model.path + ": --loss", [&] { return Loss::by_name(graph, chosen); });
}

void DataArguments::declare(CLI::App& app) {
  add_repeated(app, "--data", files, "[NAME=]FILE",
               "An input's rows from an npy or IDX file or from FILE.csv[:COLUMN,...], or several "
               "from safetensors or npz")
      ->required();
  add_decimal(app, decimal);
  app.add_option("--batch", batch_size, "Rows per batch (default: the model's own, or 32)")
      ->type_name("N")
      ->transform(at_least(1));
}

Columns read_data(const std::vector<std::string>& files, Graph& graph,
                  const TableOptions& options) {
  std::vector<std::string> names = names_of(graph.inputs());
  for (const Var optional : graph.optional_inputs()) names.push_back(optional.name());
  const bool lacks_target = !graph.find("target").exists();
  if (lacks_target) names.emplace_back("target");
  // Hugging Face's data has that name for it.
  const bool takes_labels = lacks_target && !graph.find("labels").exists();
  std::vector<std::string> wanted = names;
  if (takes_labels) wanted.emplace_back("labels");
  Columns columns = read_columns(files, wanted, graph, options);
  const auto labels = std::ranges::find(columns, "labels", &Dataset::Column::name);
  if (takes_labels && labels != columns.end()) {
    if (std::ranges::count(columns, "target", &Dataset::Column::name) > 0) {
      columns.erase(labels);
    } else {
      labels->name = "target";
    }
  }
  if (columns.empty()) {
    fail("{}: no tensor is named after an input ({}).", fmt::join(files, ", "),
         fmt::join(names, ", "));
  }
  return columns;
}

Graph model_for(Columns& data, const Graph& graph) {
  Graph fed = feed_optional_inputs(graph, data);
  drop_constants(data, fed);
  return fed;
}

void drop_constants(Columns& data, const Graph& graph) {
  std::erase_if(data, [&](const Dataset::Column& column) {
    const Var stored = graph.find(column.name);
    if (!stored.exists() || stored.kind() != VarKind::constant) return false;
    const Tensor& value = stored.value();
    return column.values.size() == value.size() &&
           column.values.cast(value.dtype()).reshape(value.shape()) == value;
  });
}

}  // namespace pullback::cli
