// pullback ops: the op reference, straight from the definitions.
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/op_calls.hpp"
#include "cli/terminal.hpp"
#include "pullback/op_def.hpp"

namespace pullback::cli {
namespace {

using Json = nlohmann::ordered_json;
using Ops = std::vector<const OpDef*>;

template <class Enum>
const char* word_for(Enum value, std::initializer_list<const char*> words) {
  return std::data(words)[static_cast<std::size_t>(value)];
}

const char* type_of(const AttrSpec& attr) {
  return word_for(attr.type, {"absent", "flag", "integer", "number", "text", "dtype", "dim",
                              "integers", "numbers", "dims", "graph"});
}

// As a graph file would spell it; null for an attribute that may stay absent.
Json default_of(const AttrSpec& attr) {
  return std::visit(
      [&]<class T>(const T& value) -> Json {
        if constexpr (std::is_same_v<T, Attr::Choice>) {
          return attr.choices[value.index];
        } else if constexpr (std::is_same_v<T, DType> || std::is_same_v<T, Dim>) {
          return to_string(value);
        } else if constexpr (std::is_same_v<T, Shape>) {
          Json extents = Json::array();
          for (const Dim& dim : value) extents.push_back(to_string(dim));
          return extents;
        } else if constexpr (std::is_same_v<T, std::monostate> || std::is_same_v<T, Subgraph>) {
          return nullptr;
        } else {
          return value;
        }
      },
      attr.default_value->value());
}

Json op_as_json(const OpDef& op) {
  Json inputs = Json::array();
  for (const InputSpec& input : op.inputs) {
    inputs.push_back(
        {{"name", input.name},
         {"role", word_for(input.role, {"value", "index", "condition", "any", "setting"})},
         {"arity", word_for(input.arity, {"one", "optional", "variadic"})}});
  }
  Json attrs = Json::array();
  for (const AttrSpec& attr : op.attrs) {
    Json entry = {{"name", attr.name}, {"type", type_of(attr)}, {"required", !attr.default_value}};
    if (attr.default_value) entry["default"] = default_of(attr);
    if (!attr.choices.empty()) entry["choices"] = attr.choices;
    attrs.push_back(entry);
  }
  return {{"name", op.name},
          {"family", op.family},
          {"summary", op.summary},
          {"differentiable", op.no_gradient.empty()},
          {"reason", op.no_gradient.empty() ? Json() : Json(op.no_gradient)},
          {"inputs", inputs},
          {"attrs", attrs}};
}

// "conv(x, w, bias?)".
std::string signature_of(const OpDef& op) {
  std::vector<std::string> inputs;
  for (const InputSpec& input : op.inputs) {
    inputs.push_back(input.name + word_for(input.arity, {"", "?", "..."}));
  }
  return fmt::format("{}({})", op.name, fmt::join(inputs, ", "));
}

// The declarations of the public functions of its name. An op that only the engine makes has none.
std::string calls_of(const OpDef& op) {
  std::string calls;
  for (const auto& [name, declaration] : op_calls) {
    if (name == op.name) calls += fmt::format("{};\n", declaration);
  }
  return calls;
}

// A heading, and a row per attribute.
std::vector<std::vector<std::string>> attribute_table(const OpDef& op) {
  std::vector<std::vector<std::string>> rows = {{"Attribute", "Type", "Default"}};
  for (const AttrSpec& attr : op.attrs) {
    const std::string choices = fmt::format("{}", fmt::join(attr.choices, ", "));
    const char* absence = attr.default_value ? "none" : "required";
    const Json value = attr.default_value ? default_of(attr) : Json();
    rows.push_back({attr.name, choices.empty() ? type_of(attr) : choices,
                    value.is_null() ? absence : value.dump()});
  }
  return rows;
}

void print_list(const Ops& ops) {
  std::vector<std::vector<std::string>> rows = {{"op", "family", "gradient", "summary"}};
  for (const OpDef* op : ops) {
    rows.push_back({op->name, op->family, op->no_gradient.empty() ? "yes" : "no", op->summary});
  }
  print_table(rows);
}

void print_entry(const OpDef& op) {
  fmt::print("{}\n\n{}\n", signature_of(op), op.summary);
  if (!op.no_gradient.empty()) fmt::print("No gradient: {}\n", op.no_gradient);
  if (!calls_of(op).empty()) fmt::print("\n{}", calls_of(op));
  if (op.attrs.empty()) return;
  fmt::print("\n");
  print_table(attribute_table(op));
}

// Formulas in a summary would otherwise be read as emphasis, links or tags.
std::string markdown_text(std::string_view text) {
  std::string escaped;
  bool in_code = false;
  for (const char c : text) {
    if (c == '`') in_code = !in_code;
    if (!in_code && std::string_view("\\*<[|~").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

void print_markdown_entry(const OpDef& op) {
  fmt::print("\n### {}\n\n{}\n", op.name, markdown_text(op.summary));
  if (!calls_of(op).empty()) fmt::print("\n```cpp\n{}```\n", calls_of(op));
  fmt::print("\nAs a node: `{}`\n", signature_of(op));
  if (!op.no_gradient.empty()) fmt::print("\nNo gradient: {}\n", markdown_text(op.no_gradient));
  if (op.attrs.empty()) return;
  const auto rows = attribute_table(op);
  fmt::print("\n| {} |\n|---|---|---|\n", fmt::join(rows.front(), " | "));
  for (const auto& row : std::span(rows).subspan(1)) {
    fmt::print("| `{}` | {} | {} |\n", row[0], row[1], markdown_text(row[2]));
  }
}

constexpr std::string_view reference_introduction = R"(# Ops

Each entry says what an op computes and how to call it from C++. The functions and their option
structs are declared in `include/pullback/ops`. An op has a gradient unless its entry says why not.

To use an op in a [graph file](file-formats.md), give a node the inputs and attributes that its entry
lists. You may leave out an input marked `?`, and repeat one marked `...`.

A saved graph may also hold ops that Pullback makes for itself, such as `relu_backward` in a
gradient. They are not listed here, but `pullback ops NAME` describes any op.

`pullback ops --markdown` writes this page.
)";

void print_markdown(Ops ops) {
  fmt::print("{}", reference_introduction);
  std::ranges::stable_sort(ops, {}, &OpDef::family);
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (i == 0 || ops[i]->family != ops[i - 1]->family) fmt::print("\n## {}\n", ops[i]->family);
    print_markdown_entry(*ops[i]);
  }
}

struct OpsCommand {
  std::string name;
  bool json = false;
  bool markdown = false;

  void declare(CLI::App& app) {
    app.add_option("NAME", name, "One op, to be shown in full");
    CLI::Option* as_json = app.add_flag("--json", json, "Print a JSON list");
    app.add_flag("--markdown", markdown, "Print the reference as Markdown")->excludes(as_json);
  }

  void execute() const {
    Ops ops = name.empty() ? all_ops() : Ops{&find_op(name)};
    if (json) {
      Json list = Json::array();
      for (const OpDef* op : ops) list.push_back(op_as_json(*op));
      fmt::print("{}\n", list.dump(2));
    } else if (markdown) {
      if (name.empty()) std::erase_if(ops, [](const OpDef* op) { return calls_of(*op).empty(); });
      print_markdown(ops);
    } else if (name.empty()) {
      print_list(ops);
    } else {
      print_entry(*ops.front());
    }
  }
};

}  // namespace

void add_ops(CLI::App& program) {
  add_command<OpsCommand>(program, "ops", "List the ops, or describe one");
}

}  // namespace pullback::cli
