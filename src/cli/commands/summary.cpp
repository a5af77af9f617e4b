// pullback summary: a table of a model's variables, and what a run costs.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/feeds.hpp"
#include "cli/limit_arguments.hpp"
#include "cli/terminal.hpp"
#include "pullback/io.hpp"
#include "pullback/limits.hpp"
#include "pullback/op_def.hpp"

namespace pullback::cli {
namespace {

// "parameter", or "conv(x, weight)".
std::string origin_of(Var variable) {
  const Node node = variable.producer();
  if (!node) return std::string(to_string(variable.kind()));
  std::vector<std::string> inputs;
  for (const Var input : node.inputs()) inputs.push_back(input.exists() ? input.name() : "none");
  return fmt::format("{}({})", node.op().name, fmt::join(inputs, ", "));
}

// Three significant digits in the largest unit that leaves a whole part.
std::string scaled(double number, double base, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  for (; number >= 999.5 && unit + 1 != units.end(); ++unit) number /= base;
  return fmt::format("{:.3g} {}", number, *unit);
}

std::string byte_text(auto bytes) {
  return scaled(static_cast<double>(bytes), 1024, {"bytes", "KiB", "MiB", "GiB", "TiB"});
}

bool runs_bodies(const std::vector<KernelCall>& calls) {
  return std::ranges::any_of(all_ops(), [&](const OpDef* op) {
    return std::ranges::count(op->attrs, AttrType::graph, &AttrSpec::type) > 0 &&
           std::ranges::count(calls, op->name, &KernelCall::op) > 0;
  });
}

std::vector<std::vector<std::string>> costs_of(const Plan& plan, std::int64_t plan_bytes) {
  const std::vector<KernelCall> calls = plan.calls();
  double flops = 0;
  for (const KernelCall& call : calls) flops += call.flops;
  std::vector<std::vector<std::string>> rows = {
      {"kernel calls", with_commas(std::ssize(calls))},
      {"work", scaled(flops, 1000, {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"}) +
                   " in matrix products and convolutions; a multiply-add is two"},
      {"memory", fmt::format("{} for the plan, of which {} hold intermediate values",
                             byte_text(plan_bytes), byte_text(plan.arena_bytes()))}};
  if (runs_bodies(calls))
    rows.push_back(
        {"bodies", "a scan counts each step, a branch its larger side, a while loop one trip"});
  if (!plan.is_complete())
    rows.push_back({"left out", "all that follows a shape that depends on a value"});
  return rows;
}

// Planning takes time and memory in proportion to the sizes, which no file vouches for here.
void require_room_for_each(const Graph& graph, const Bindings& sizes) {
  for (const Var variable : graph.variables()) {
    const Shape shape = bound_shape(variable, sizes);
    if (!is_concrete(shape)) continue;
    const std::int64_t bytes = (element_count(shape) * size_of(variable.dtype())).value();
    if (bytes <= limits().memory) continue;
    throw LimitError(Limit::memory,
                     fmt::format("\"{}\" takes {} bytes, more than the limit memory = {}.",
                                 variable.name(), bytes, limits().memory));
  }
}

struct SummaryCommand {
  ModelArgument model;
  DimArguments dims;
  int threads = 0;

  void declare(CLI::App& app) {
    model.declare(app);
    dims.declare(app);
    add_threads(app, threads);
  }

  void execute() const {
    const Graph graph = model.load();
    const Bindings sizes = dims.bind(graph.inputs());
    std::vector<std::vector<std::string>> rows = {{"name", "dtype", "shape", "parameters", "from"}};
    std::map<VarKind, std::int64_t> elements;
    std::size_t stored_bytes = 0;
    for (const Var variable : graph.variables()) {
      const VarKind kind = variable.kind();
      if (kind != VarKind::input && kind != VarKind::result) {
        elements[kind] += variable.value().size();
        stored_bytes += variable.value().byte_size();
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
                 {"constants", with_commas(elements[VarKind::constant])},
                 {"stored", byte_text(stored_bytes)}});
    if (!graph.outputs().empty()) print_run(graph, with_defaults(sizes, graph.inputs(), 1));
  }

  // The table above is of use even for a model that cannot run, so that is no failure.
  void print_run(const Graph& graph, const Bindings& sizes) const {
    std::vector<std::string> assignments;
    for (const auto& [symbol, size] : sizes)
      assignments.push_back(fmt::format("{} = {}", symbol, to_string(size)));
    fmt::print("\nOne run{}{}:\n", sizes.empty() ? "" : " with ",
               printable(fmt::format("{}", fmt::join(assignments, ", "))));
    try {
      require_room_for_each(graph, sizes);
      const std::int64_t before = memory_in_use();
      const Plan plan = Interpreter(graph, {.threads = threads})
                            .prepare({graph.inputs(), sizes, graph.outputs()});
      print_table(costs_of(plan, memory_in_use() - before));
    } catch (const LimitError& error) {
      print_table({{"not planned", with_hint(error)}});
    } catch (const Error& error) {
      print_table({{"not planned", error.what()}});
    }
  }
};

}  // namespace

void add_summary(CLI::App& program) {
  add_command<SummaryCommand>(
      program, "summary", "List the variables and their shapes, and the FLOPs and memory of a run");
}

}  // namespace pullback::cli
