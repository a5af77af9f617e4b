#include <algorithm>
#include <cmath>

#include "fuzz/mutation.hpp"
#include "io/json/json.hpp"
#include "pullback/op_def.hpp"

namespace pullback::fuzz {
namespace {

using io::Json;

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth.
void collect_values(Json& value, std::vector<Json*>& all) {
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& item : value) collect_values(item, all);
}

Json edge_number(Dice& dice) {
  const double number = dice.number();
  return std::isfinite(number) ? Json(number) : Json(std::to_string(number));
}

void change_any_value(Json& root, Dice& dice) {
  std::vector<Json*> all;
  collect_values(root, all);
  Json& value = *dice.pick(all);
  if (value.is_number() && !dice.one_in(8)) {
    value = value.is_number_float() ? edge_number(dice) : Json(dice.integer());
  } else if (value.is_structured() && !value.empty() && dice.one_in(2)) {
    value.erase(std::next(value.begin(), static_cast<std::ptrdiff_t>(dice.below(value.size()))));
  } else if (value.is_array() && !value.empty()) {
    value.push_back(Json(dice.pick(value)));
  } else {
    value = Json(*dice.pick(all));
  }
}

// Where the document is not of the expected form, the JSON library throws.
class GraphMutation {
 public:
  GraphMutation(Json& graph, Dice& dice) : graph_(graph), dice_(dice) {
    for (const char* section : {"inputs", "parameters", "state", "constants"}) {
      if (!graph.contains(section)) continue;
      for (Json& variable : graph[section]) {
        variables_.push_back(&variable);
        names_.push_back(variable.at("name"));
      }
    }
    for (const Json& node : graph.at("nodes"))
      names_.insert(names_.end(), node.at("outputs").begin(), node.at("outputs").end());
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  void apply() {
    if (graph_["nodes"].empty() || names_.empty()) return change_any_value(graph_, dice_);
    Json& node = dice_.pick(graph_["nodes"]);
    const std::size_t kind = dice_.below(20);
    if (node.contains("attrs") && !node["attrs"].empty() && dice_.one_in(2)) {
      if (Json& body = dice_.pick(node["attrs"]); body.is_object())
        return GraphMutation(body, dice_).apply();
    }
    if (kind < 7) return change_attribute(node);
    if (kind < 8) return swap_op(node);
    if (kind < 9) return rewire(node);
    if (kind < 11) return append_node();
    if (kind < 12 || variables_.empty()) return change_any_value(graph_, dice_);
    Json& variable = *dice_.pick(variables_);
    if (kind < 14) return change_shape(variable);
    if (kind < 17) return change_equal_extents(variable);
    if (kind < 18) return change_dtype(variable);
    change_elements(variable);
  }

 private:
  Json extent() {
    static const char* const expressions[] = {"n", "m", "n+1", "2*n", "n-3", "n*m", "n/m", "_1"};
    if (!dice_.one_in(6)) return dice_.integer();
    return dice_.pick(expressions) + (dice_.one_in(4) ? fmt::format("*{}", dice_.integer()) : "");
  }

  Json item(const AttrSpec& spec) {
    switch (spec.type) {
      case AttrType::flag: return dice_.one_in(2);
      case AttrType::number:
      case AttrType::numbers: return edge_number(dice_);
      case AttrType::dtype: return to_string(dice_.dtype());
      case AttrType::text: return spec.choices.empty() ? equation() : dice_.pick(spec.choices);
      case AttrType::dim:
      case AttrType::dims: return extent();
      default: return dice_.integer();
    }
  }

  std::string equation() {
    static const char* const terms[] = {"", "i", "ij", "jk", "ii", "ijk", "...", "...ij", "i...i"};
    std::string text = dice_.pick(terms);
    while (dice_.one_in(2)) text += std::string(",") + dice_.pick(terms);
    return dice_.one_in(3) ? text : text + "->" + dice_.pick(terms);
  }

  void set_attribute(Json& node, const AttrSpec& spec) {
    if (spec.type == AttrType::graph) return;
    Json& value = node["attrs"][spec.name];
    if (value.is_array() && !value.empty() && !dice_.one_in(4)) {
      dice_.pick(value) = item(spec);
    } else if (spec.type >= AttrType::integers && dice_.one_in(2)) {
      value = dice_.integers();
    } else {
      value = item(spec);
    }
  }

  void change_attribute(Json& node) {
    const OpDef& op = find_op(io::read_text(node.at("op")));
    op.attrs.empty() ? swap_op(node) : set_attribute(node, dice_.pick(op.attrs));
  }

  void become(Json& node, const OpDef& op) {
    const Json old = std::exchange(node["attrs"], Json::object());
    node["op"] = op.name;
    for (const AttrSpec& spec : op.attrs) {
      if (old.contains(spec.name)) node["attrs"][spec.name] = old[spec.name];
      if (!old.contains(spec.name) && !spec.default_value) set_attribute(node, spec);
    }
    Json& inputs = node["inputs"];
    while (std::ssize(inputs) < std::ranges::count(op.inputs, Arity::one, &InputSpec::arity))
      inputs.push_back(dice_.pick(names_));
  }

  void swap_op(Json& node) {
    std::vector<const OpDef*> ops = all_ops();
    const std::string& family = find_op(io::read_text(node.at("op"))).family;
    if (!dice_.one_in(4)) std::erase_if(ops, [&](const OpDef* op) { return op->family != family; });
    become(node, *dice_.pick(ops));
  }

  void rewire(Json& node) {
    Json& inputs = node["inputs"];
    if (dice_.one_in(5)) return node["outputs"].push_back(fmt::format("o{}", names_.size()));
    inputs[dice_.below(inputs.size() + 1)] = dice_.one_in(6) ? Json() : dice_.pick(names_);
  }

  void append_node() {
    static const std::vector<const OpDef*> ops = all_ops();
    const Json outputs = Json::array({fmt::format("v{}", names_.size())});
    Json node = {{"inputs", Json::array({names_.back()})}, {"outputs", outputs}};
    become(node, *dice_.pick(ops));
    graph_["nodes"].push_back(node);
    graph_["outputs"] = outputs;
  }

  static void refill(Json& variable) {
    if (variable.erase("data") != 0) variable["init"] = {{"kind", "constant"}, {"value", 1}};
  }

  void change_shape(Json& variable) {
    Json& shape = variable.at("shape");
    if (!shape.empty() && dice_.one_in(4)) {
      shape.erase(dice_.below(shape.size()));
    } else {
      shape[dice_.below(shape.size() + 1)] = dice_.one_in(4) ? Json(0) : extent();
    }
    refill(variable);
  }

  // Extents that must agree still do.
  void change_equal_extents(const Json& chosen) {
    if (chosen.at("shape").empty()) return;
    const Json from = dice_.pick(chosen.at("shape"));
    const Json to = dice_.one_in(4) ? Json(0) : extent();
    for (Json* variable : variables_) {
      for (Json& each : variable->at("shape")) {
        if (each != from) continue;
        each = to;
        refill(*variable);
      }
    }
  }

  void change_dtype(const Json& chosen) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the loop changes the original
    const Json from = chosen.at("dtype");
    const DType to = dice_.dtype();
    for (Json* variable : variables_) {
      if (variable->at("dtype") != from || dice_.one_in(4)) continue;
      variable->at("dtype") = to_string(to);
      if (!is_floating(to)) refill(*variable);
    }
  }

  void change_elements(Json& variable) {
    const bool floating = is_floating(parse_dtype(io::read_text(variable.at("dtype"))));
    const Json value = floating ? edge_number(dice_) : Json(dice_.integer());
    if (variable.contains("init")) variable["init"]["value"] = value;
    if (variable.contains("data") && !variable["data"].empty())
      dice_.pick(variable["data"]) = value;
  }

  Json& graph_;
  Dice& dice_;
  std::vector<Json*> variables_;
  std::vector<Json> names_;
};

}  // namespace

std::string mutate_json(std::string_view text, Dice& dice) {
  Json document = io::parse_json(text);
  change_any_value(document, dice);
  return io::dump_json(document);
}

std::string mutate_graph(std::string_view text, Dice& dice) try {
  Json document = io::parse_json(text);
  do {
    GraphMutation(document, dice).apply();
  } while (dice.one_in(3));
  return io::dump_json(document);
} catch (const Json::exception&) {
  return mutate_json(text, dice);
}

}  // namespace pullback::fuzz
