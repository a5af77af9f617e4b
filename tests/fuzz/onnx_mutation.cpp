#include <algorithm>
#include <set>

#include "fuzz/mutation.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/proto.hpp"

namespace pullback::fuzz {
namespace {

using namespace onnx;

// The attributes that each operator has had in any model so far, to try them in the others.
std::map<std::string, Attributes> attributes_seen = {{"Identity", {}}};

// NOLINTBEGIN(misc-no-recursion): the reader bounds the depth.
class ModelMutation {
 public:
  explicit ModelMutation(Dice& dice) : dice_(dice) {}

  void change(ModelProto& model) {
    if (dice_.one_in(16)) {
      dice_.pick(model.opsets).second = static_cast<std::int64_t>(1 + dice_.below(26));
    } else if (!model.functions.empty() && dice_.one_in(2)) {
      FunctionProto& function = dice_.pick(model.functions);
      if (!function.nodes.empty()) change_node(function.nodes, function.inputs);
    } else {
      change(model.graph);
    }
  }

 private:
  void change(GraphProto& graph) {
    std::vector<std::string> names;
    for (const ValueInfo& input : graph.inputs) names.push_back(input.name);
    for (const NamedTensor& stored : graph.initializers) names.push_back(stored.name);
    // Declared types would refuse most changes.
    for (ValueInfo& output : graph.outputs) output.element_type = 0;
    const std::size_t kind = dice_.below(10);
    if (kind < 2 && !graph.inputs.empty()) return change_input(graph);
    if (kind < 5 && !graph.initializers.empty()) return change_initializer(graph);
    if (!graph.nodes.empty()) change_node(graph.nodes, names);
  }

  void change_input(GraphProto& graph) {
    ValueInfo& input = dice_.pick(graph.inputs);
    std::vector<Dimension>& shape = input.shape ? *input.shape : input.shape.emplace();
    const Dimension extent = dice_.one_in(5) ? Dimension("n") : Dimension(dice_.integer());
    const std::size_t kind = dice_.below(8);
    if (kind == 0) {
      input.element_type = to_element_type(dice_.dtype());
    } else if (kind == 1 || shape.empty()) {
      shape.push_back(extent);
    } else if (kind == 2) {
      shape.pop_back();
    } else {
      // Extents that must agree mostly still do.
      const Dimension old = std::exchange(dice_.pick(shape), extent);
      for (ValueInfo& other : graph.inputs) {
        if (other.shape && kind > 3) std::ranges::replace(*other.shape, old, extent);
      }
    }
  }

  void change_initializer(GraphProto& graph) {
    NamedTensor& stored = dice_.pick(graph.initializers);
    if (!dice_.one_in(6)) return change(stored.value);
    const Ints& shape = stored.value.shape();
    graph.inputs.push_back({stored.name, to_element_type(stored.value.dtype()),
                            std::vector<Dimension>(shape.begin(), shape.end())});
    graph.initializers.erase(graph.initializers.begin() + (&stored - graph.initializers.data()));
  }

  void change_node(std::vector<NodeProto>& nodes, std::vector<std::string> names) {
    for (const NodeProto& node : nodes) {
      names.insert(names.end(), node.outputs.begin(), node.outputs.end());
      if (find_converter(node.op_type) == nullptr) continue;
      Attributes& seen = attributes_seen[node.op_type];
      for (const auto& [name, value] : node.attributes) {
        // Tensors and graphs would count against the memory limit for good.
        if (!std::holds_alternative<Tensor>(value) &&
            !std::holds_alternative<std::shared_ptr<const GraphProto>>(value))
          seen.emplace(name, value);
      }
    }
    names.emplace_back();
    NodeProto& node = dice_.pick(nodes);
    const std::size_t kind = dice_.below(12);
    if (kind < 6 && !node.attributes.empty()) {
      std::visit([&](auto& value) { change(value); }, dice_.pick(node.attributes).second);
    } else if (kind < 8) {
      borrow_attribute(node);
    } else if (kind < 9) {
      std::tie(node.op_type, node.attributes) = dice_.pick(attributes_seen);
    } else if (kind < 10 && !node.inputs.empty()) {
      dice_.pick(node.inputs) = dice_.pick(names);
    } else if (kind < 11) {
      resize(node.inputs, dice_.pick(names));
    } else {
      resize(node.outputs, "o" + std::to_string(names.size()));
    }
  }

  void borrow_attribute(NodeProto& node) {
    const Attributes& seen =
        dice_.one_in(4) ? dice_.pick(attributes_seen).second : attributes_seen[node.op_type];
    if (seen.empty()) return;
    const auto& [name, value] = dice_.pick(seen);
    if (!node.attributes.emplace(name, value).second) node.attributes.erase(name);
  }

  template <class Item>
  void resize(std::vector<Item>& list, const Item& item) {
    list.empty() || dice_.one_in(2) ? list.push_back(item) : list.pop_back();
  }

  void change(std::monostate& /*nothing*/) {}
  void change(AttributeReference& reference) { change(reference.name); }
  void change(std::int64_t& value) { value = dice_.integer(); }
  void change(double& value) { value = dice_.number(); }
  void change(std::string& text) {
    static std::set<std::string> texts = {""};
    texts.insert(text);
    text = dice_.pick(texts);
  }
  void change(std::shared_ptr<const GraphProto>& body) {
    GraphProto graph = *body;
    change(graph);
    body = std::make_shared<const GraphProto>(std::move(graph));
  }
  template <class Item>
  void change(std::vector<Item>& list) {
    if (dice_.one_in(5)) resize(list, list.empty() ? Item() : list.back());
    if (list.empty()) return;
    Item& item = dice_.pick(list);
    change(item);
    if (dice_.one_in(4)) std::ranges::fill(list, Item(item));
  }
  void change(Tensor& tensor) {
    if (dice_.one_in(8)) {
      tensor = tensor.cast(dice_.dtype());
    } else if (dice_.one_in(4)) {
      Ints shape = tensor.shape();
      change(shape);
      for (std::int64_t& extent : shape) extent = std::clamp<std::int64_t>(extent, 0, 8);
      tensor = Tensor::full(tensor.dtype(), shape, 1);
    } else {
      is_floating(tensor.dtype()) ? change_elements<double>(tensor)
                                  : change_elements<std::int64_t>(tensor);
    }
  }
  template <class T>
  void change_elements(Tensor& tensor) {
    std::vector<T> elements = tensor.to_vector<T>();
    change(elements);
    const Ints shape =
        std::ssize(elements) == tensor.size() ? tensor.shape() : Ints{std::ssize(elements)};
    tensor = Tensor::from<T>(shape, elements).cast(tensor.dtype());
  }

  Dice& dice_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::string mutate_onnx(std::string_view bytes, Dice& dice) {
  ModelProto model = read_model(bytes);
  do {
    ModelMutation(dice).change(model);
  } while (dice.one_in(3));
  return write_model(model);
}

}  // namespace pullback::fuzz
