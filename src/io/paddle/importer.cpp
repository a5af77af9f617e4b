#include "io/paddle/importer.hpp"

#include <algorithm>
#include <locale>

#include "core/limits.hpp"
#include "graph/copy.hpp"
#include "graph/data.hpp"
#include "io/paddle/call.hpp"
#include "passes/rewrite.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback::paddle {
namespace {

// An extent that varies is named by its input and axis, as in ONNX: "x_0".
Value convert_data(Call& call) {
  const std::string name = call.text("name");
  std::string stem = name;
  std::ranges::replace_if(
      stem, [](char c) { return !std::isalnum(c, std::locale::classic()); }, '_');
  if (stem.empty() || !std::isalpha(stem[0], std::locale::classic())) stem.insert(0, "dim_");
  if (stem != name) stem += std::to_string(call.graph().inputs().size());
  Shape shape;
  for (const std::int64_t extent : call.integers("shape"))
    shape.push_back(extent >= 0 ? Dim(extent) : Dim(fmt::format("{}_{}", stem, shape.size())));
  return call.graph().input(name, call.result_dtype(), shape);
}

Value convert_fetch(Call& call) {
  Vars outputs = call.graph().outputs();
  if (call.integer("col") != std::ssize(outputs)) fail("the outputs are not in their order.");
  // An input that is an output too keeps its name.
  const std::string name = call.text("name");
  const Override unfolded(Access::data(call.graph()).building.interceptor, nullptr);
  Var output = call.input();
  if (output.name() != name) {
    const bool is_unnamed =
        output.kind() == VarKind::result && Access::data(output).name_is_generated;
    output = (is_unnamed ? output : identity(output)).named(name);
  }
  outputs.push_back(output);
  call.graph().set_outputs(outputs);
  return output;
}

// An op whose name ends in an underscore works in place, and else is the same.
const Converter* find_converter(std::string_view type) {
  static const auto table = [] {
    std::map<std::string_view, Converter> rows = {{"data", {"data", convert_data}},
                                                  {"fetch", {"fetch", convert_fetch}}};
    for (const auto topic : {elementwise_converters, indexing_converters, layer_converters,
                             recurrent_converters, shape_converters, window_converters}) {
      for (const Converter& row : topic()) rows.emplace(row.name, row);
    }
    return rows;
  }();
  const auto found = table.find(type.substr(0, type.size() - (type.ends_with('_') ? 1 : 0)));
  return found == table.end() ? nullptr : &found->second;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth of the JSON is bounded.
void for_each_operation(const std::vector<Operation>& all,
                        const std::function<void(const Operation&)>& visit) {
  for (const Operation& operation : all) {
    visit(operation);
    for_each_operation(operation.body, visit);
  }
}

void require_supported(const Program& program) {
  std::map<std::string, int> counts;
  for_each_operation(program.operations, [&](const Operation& operation) {
    if (find_converter(operation.type) == nullptr) ++counts[operation.type];
  });
  std::vector<std::string> items;
  for (const auto& [type, count] : counts)
    items.push_back(count == 1 ? type : fmt::format("{} ({} times)", type, count));
  if (!items.empty())
    fail("unsupported Paddle {}: {}.", items.size() == 1 ? "op" : "ops",
         list_in_words(items, "and"));
}

// What Paddle does not train is frozen, but for the statistics of batch norms, which are state.
Values add_parameters(Graph& graph, const Program& program, const std::map<Id, Tensor>& stored) {
  std::set<Id> statistics;
  for_each_operation(program.operations, [&](const Operation& operation) {
    if (operation.type.find("batch_norm") != std::string::npos && operation.inputs.size() > 2)
      statistics.insert({operation.inputs[1], operation.inputs[2]});
  });
  Values values;
  for (const Parameter& parameter : program.parameters) {
    const Id id = parameter.value.id;
    if (!stored.contains(id)) {
      values[id] = Var();
    } else if (!is_floating(stored.at(id).dtype())) {
      values[id] = graph.constant(parameter.name, stored.at(id));
    } else if (statistics.contains(id)) {
      values[id] = graph.state(parameter.name, stored.at(id));
    } else {
      values[id] = graph.parameter(parameter.name, stored.at(id));
      if (!parameter.is_trainable) graph.freeze(graph[parameter.name]);
    }
  }
  return values;
}

// Paddle's own inference checks ours, where it has a number.
Var as_declared(Var result, const Declared& declared) {
  const auto agrees = [](const Dim& ours, std::int64_t theirs) {
    return theirs < 0 || !ops::differ(ours, theirs);
  };
  if (!std::ranges::equal(result.shape(), declared.shape, agrees))
    fail("its result would be {}, but the program declares the shape {}.", result, declared.shape);
  return cast(result, *declared.dtype);
}

}  // namespace

void add_operation(Graph& graph, Values& values, const Operation& operation) {
  const std::vector<Declared>& outputs = operation.outputs;
  const auto label = [&] {
    return outputs.empty() ? operation.type
                           : fmt::format("{} of value {}", operation.type, outputs[0].id);
  };
  // Constants fold as they are built, in a loop's body too, so that shapes and axes are known.
  const Override folding(Access::data(graph).building.interceptor, [](const Node& node) {
    return node.op().in_mode ? Results() : fold_constants(Access::rewrite(node));
  });
  with_context(label, [&] {
    Call call(graph, values, operation);
    Value result = find_converter(operation.type)->convert(call);
    call.require_all_read();
    if (outputs.empty()) return;
    if (Var* tensor = std::get_if<Var>(&result); tensor != nullptr && outputs[0].dtype)
      *tensor = as_declared(*tensor, outputs[0]);
    values[outputs[0].id] = result;
    // A batch norm changes its statistics in place, and an assignment its second input.
    if (operation.type.ends_with('_') && operation.type.find("batch_norm") == std::string::npos &&
        !operation.inputs.empty())
      values[operation.type == "assign_out_" ? operation.inputs.back() : operation.inputs[0]] =
          result;
  });
}

std::optional<std::string> parameters_name(const Program& program,
                                           const std::filesystem::path& path) {
  if (std::ranges::none_of(program.parameters, &Parameter::is_stored)) return {};
  return path.filename().replace_extension(".pdiparams").string();
}

Graph import_program(const Program& program, const std::filesystem::path& path,
                     const LoadOptions& options) {
  require_supported(program);
  std::map<Id, Tensor> stored;
  if (const std::optional<std::string> name = parameters_name(program, path)) {
    const std::filesystem::path file = io::file_beside(path, *name);
    stored = io::with_path(*name, [&] { return read_parameters(program, io::InputFile(file)); });
  }
  Graph graph({.seed = options.seed.value_or(0)});
  Values values = add_parameters(graph, program, stored);
  for (const Operation& operation : program.operations) add_operation(graph, values, operation);
  Graph live = empty_like(graph);
  GraphCopier(graph, live).copy_model({});
  return live;
}

}  // namespace pullback::paddle
