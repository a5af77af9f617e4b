// pullback summary: a table of a model's variables.
#include <fmt/ranges.h>

#include <map>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/feeds.hpp"
#include "cli/terminal.hpp"
#include "pullback/op_def.hpp"

namespace pullback::cli {
namespace {

// "parameter", or "conv(x, weight)".
std::string origin_of(Var variable) {
  const Node node = variable.producer();
  if (!node) return std::string(to_string(variable.kind()));
  std::vector<std::string> inputs;
  for (const Var input : node.inputs()) inputs.push_back(input ? input.name() : "none");
  return fmt::format("{}({})", node.op().name, fmt::join(inputs, ", "));
}

struct SummaryCommand {
  ModelArgument model;
  DimArguments dims;

  void declare(CLI::App& app) {
    model.declare(app);
    dims.declare(app);
  }

  void execute() const {
    const Graph graph = model.load();
    const Bindings sizes = dims.bind(graph.inputs());
    std::vector<std::vector<std::string>> rows = {{"name", "dtype", "shape", "parameters", "from"}};
    std::map<VarKind, std::int64_t> elements;
    for (const Var variable : graph.variables()) {
      const VarKind kind = variable.kind();
      if (kind != VarKind::input && kind != VarKind::result) {
        elements[kind] += variable.value().size();
      }
      rows.push_back({variable.name(), std::string(to_string(variable.dtype())),
                      about(model.path, [&] { return to_string(bound_shape(variable, sizes)); }),
                      kind == VarKind::parameter ? with_commas(variable.value().size()) : "",
                      origin_of(variable)});
    }
    print_table(rows);
    fmt::print("\n");
    print_table({{"outputs", fmt::format("{}", fmt::join(names_of(graph.outputs()), ", "))},
                 {"nodes", with_commas(std::ssize(graph.nodes()))},
                 {"parameters", with_commas(elements[VarKind::parameter])},
                 {"state", with_commas(elements[VarKind::state])},
                 {"constants", with_commas(elements[VarKind::constant])}});
  }
};

}  // namespace

void add_summary(CLI::App& program) {
  add_command<SummaryCommand>(program, "summary",
                              "List the variables with their dtypes, shapes and ops");
}

}  // namespace pullback::cli
