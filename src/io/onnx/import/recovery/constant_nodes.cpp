// Some exporters, such as paddle2onnx, have Constant nodes for weights and literals alike.
#include <cmath>
#include <ranges>

#include "io/onnx/import/recovery/draft.hpp"
#include "io/onnx/import/recovery/patterns.hpp"
#include "io/onnx/import/recovery/recovery.hpp"

namespace pullback::onnx {
namespace {

// Null unless the node is a Constant of floating-point numbers.
const Tensor* constant_floats(const NodeProto& node) {
  const auto found = node.attributes.find("value");
  if (node.op_type != "Constant" || !node.domain.empty() || !node.inputs.empty() ||
      node.outputs.size() != 1 || node.attributes.size() != 1 || found == node.attributes.end())
    return nullptr;
  const auto* value = std::get_if<Tensor>(&found->second);
  return value != nullptr && is_floating(value->dtype()) && value->size() > 0 ? value : nullptr;
}

// Paddle calls its parameters "linear_0.w_0" and "linear_0.b_0", perhaps with more after that.
bool is_weight_name(std::string_view name) {
  const std::string_view leaf = leaf_of(name);
  if (leaf != name &&
      (is_numbered(leaf.substr(0, 3), "w_") || is_numbered(leaf.substr(0, 3), "b_")))
    return true;
  return is_among(name.substr(name.find_last_of("._/") + 1), {"weight", "weights", "bias"});
}

class ConstantRoles {
 public:
  explicit ConstantRoles(const Draft& draft) : draft_(draft) {
    const GraphProto& graph = draft.graph();
    const auto is_known = [&](const std::string& name) { return name.empty() || is_static(name); };
    for (const NodeProto& node : graph.nodes) {
      if (is_among(node.op_type, {"If", "Loop", "Scan"})) continue;
      if (is_among(node.op_type, {"Shape", "Size"}) ||
          (std::ranges::all_of(node.inputs, is_known) && !node.op_type.starts_with("Random")))
        static_.insert(node.outputs.begin(), node.outputs.end());
    }
    for (const NodeProto& node : std::views::reverse(graph.nodes)) {
      if (node.outputs.empty() || is_among(node.op_type, {"Shape", "Size"})) continue;
      const bool is_data = is_static(node.outputs[0])
                               ? data_.contains(node.outputs[0])
                               : is_among(node.op_type, {"Add", "Concat", "Conv", "Div", "Einsum",
                                                         "Gemm", "MatMul", "Mul", "Sub"});
      if (is_data) data_.insert(node.inputs.begin(), node.inputs.end());
    }
  }

  bool is_weight(const std::string& name, const Tensor& value) const {
    if (is_sinusoidal(value)) return false;
    if (is_weight_name(name)) return true;
    return std::ranges::any_of(draft_.consumers(name),
                               [&](const Use& use) { return takes_weight(use, name, value); });
  }

  // Whether it takes part in the arithmetic on the model's inputs, and not only in that on shapes.
  bool is_data(const std::string& name) const { return data_.contains(name); }

 private:
  bool is_static(const std::string& name) const {
    return static_.contains(name) || draft_.stored(name) != nullptr;
  }

  bool takes_weight(const Use& use, const std::string& name, const Tensor& value) const {
    const NodeProto& node = *use.node;
    if (node.outputs.empty() || is_static(node.outputs[0])) return false;
    if (use.is({"Einsum", "Gemm", "MatMul"}))
      return value.size() > 1 || !is_literal_name(name) || !is_binary(value);
    if (use.is({"BatchNormalization", "Conv", "ConvTranspose", "PRelu"})) return use.input > 0;
    if (use.is({"GRU", "LSTM", "RNN"})) return use.input > 0 && (use.input < 4 || use.input == 7);
    if (use.is({"Gather"})) return use.input == 0 && value.rank() == 2;
    // Exporters fill in ones and zeros for a normalisation that has no weights.
    const bool is_filler = is_literal_name(name) && is_uniform(value);
    if (use.is({"GroupNormalization", "InstanceNormalization", "LayerNormalization",
                "RMSNormalization"}))
      return use.input > 0 && !is_filler;
    if (!use.is({"Add", "Mul"}) || node.inputs.size() != 2 || is_filler) return false;
    // A bias follows a product. A gain or a table of positions has values that look learnt.
    const NodeProto* before = draft_.producer(node.inputs[1 - use.input]);
    if (before == nullptr) return false;
    if (use.is({"Add"}) && is_among(before->op_type, {"Conv", "ConvTranspose", "Gemm", "MatMul"}) &&
        std::ranges::count(value.shape(), 1) + 1 >= value.rank() && value.rank() > 0)
      return true;
    return !is_literal_name(name) && value.size() > 4 && !has_round_values(value);
  }

  // As masks and grids do.
  static bool has_round_values(const Tensor& value) {
    const std::vector<double> values = value.to_vector<double>();
    return std::ranges::all_of(values, [](double x) { return 2 * x == std::round(2 * x); });
  }

  const Draft& draft_;
  // The values that no input's elements decide.
  std::unordered_set<std::string> static_;
  std::unordered_set<std::string> data_;
};

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
void lift_constant_nodes(GraphProto& graph, bool may_be_weights, std::set<std::string>* fixed) {
  for (NodeProto& node : graph.nodes) {
    for (auto& [name, value] : node.attributes) {
      auto* body = std::get_if<std::shared_ptr<const GraphProto>>(&value);
      if (body == nullptr || !may_be_weights) continue;
      auto copy = std::make_shared<GraphProto>(**body);
      lift_constant_nodes(*copy, true, nullptr);
      *body = std::move(copy);
    }
  }
  if (std::ranges::none_of(graph.nodes, constant_floats)) return;

  Draft draft(graph);
  const ConstantRoles roles(draft);
  std::vector<NamedTensor> lifted;
  std::unordered_set<std::string> names;
  for (const NodeProto& node : graph.nodes) {
    const Tensor* value = constant_floats(node);
    if (value == nullptr) continue;
    const std::string& name = node.outputs[0];
    if (!may_be_weights || !roles.is_weight(name, *value)) {
      if (fixed == nullptr || !roles.is_data(name) || (value->size() == 1 && is_literal_name(name)))
        continue;
      fixed->insert(name);
    }
    lifted.push_back({.name = name, .value = *value, .doc = node.doc});
    names.insert(name);
  }
  draft.finish();
  std::erase_if(graph.nodes, [&](const NodeProto& node) {
    return constant_floats(node) != nullptr && names.contains(node.outputs[0]);
  });
  graph.initializers.insert(graph.initializers.end(), lifted.begin(), lifted.end());
}

}  // namespace pullback::onnx
