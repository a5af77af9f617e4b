#include "io/onnx/import/recovery/draft.hpp"

#include <iterator>

#include "core/fail.hpp"

namespace pullback::onnx {

std::string_view module_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return name.substr(0, dot == std::string_view::npos ? 0 : dot);
}

std::string_view leaf_of(std::string_view name) { return name.substr(name.rfind('.') + 1); }

bool is_numbered(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) && name.size() > prefix.size() &&
         name.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
}

Draft::Draft(GraphProto& graph) : graph_(graph) {
  index(graph);
  for (NamedTensor& each : std::exchange(graph.initializers, {})) {
    NamedTensor& tensor = tensors_.emplace_back(std::move(each));
    stored_.emplace(tensor.name, &tensor);
  }
}

// NOLINTBEGIN(misc-no-recursion): the reader bounds the nesting.
void Draft::index(const GraphProto& graph) {
  for (const ValueInfo& input : graph.inputs) names_.emplace(input.name, 1);
  for (const NamedTensor& tensor : graph.initializers) names_.emplace(tensor.name, 1);
  for (const NodeProto& node : graph.nodes) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
      uses_[node.inputs[i]].push_back({&node, i});
    for (const std::string& output : node.outputs) {
      names_.emplace(output, 1);
      producers_.emplace(output, &node);
    }
    for_each_subgraph(node, [&](const GraphProto& body) { index(body); });
  }
}
// NOLINTEND(misc-no-recursion)

std::vector<NamedTensor*> Draft::undecided() {
  std::vector<NamedTensor*> found;
  for (NamedTensor& tensor : tensors_) {
    if (!tensor.kind && is_floating(tensor.value.dtype()) && tensor.value.size() > 0 &&
        !replaced_.contains(tensor.name) && !is_fixed(tensor))
      found.push_back(&tensor);
  }
  return found;
}

NamedTensor* Draft::stored(const std::string& name) const {
  const auto found = stored_.find(name);
  return found == stored_.end() ? nullptr : found->second;
}

const NodeProto* Draft::producer(const std::string& name) const {
  const auto found = producers_.find(name);
  return found == producers_.end() ? nullptr : found->second;
}

const std::vector<Use>& Draft::uses(const std::string& name) const {
  static const std::vector<Use> none;
  const auto found = uses_.find(name);
  return found == uses_.end() ? none : found->second;
}

std::vector<Use> Draft::consumers(const std::string& name) const {
  std::vector<Use> found = uses(name);
  std::unordered_set<const NodeProto*> passed;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Use use = found[i];
    const bool rearranges =
        use.is({"Concat"}) ||
        (use.input == 0 && use.is({"Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice",
                                   "Split", "Squeeze", "Transpose", "Unsqueeze"}));
    if (!rearranges || !passed.insert(use.node).second) continue;
    for (const std::string& output : use.node->outputs)
      found.insert(found.end(), uses(output).begin(), uses(output).end());
  }
  std::erase_if(found, [&](const Use& use) { return passed.contains(use.node); });
  return found;
}

std::string Draft::claim(std::string_view name) {
  std::string free(name);
  while (!names_.emplace(free, 1).second)
    free = fmt::format("{}_{}", name, ++names_[std::string(name)]);
  return free;
}

NamedTensor& Draft::store(std::string_view name, Tensor value) {
  NamedTensor& tensor = tensors_.emplace_back(NamedTensor{claim(name), std::move(value)});
  stored_.emplace(tensor.name, &tensor);
  return tensor;
}

std::string Draft::integers(const Ints& values) {
  return store("recovered", Tensor::from<std::int64_t>({std::ssize(values)}, values)).name;
}

std::string Draft::apply(std::string op, std::vector<std::string> inputs, Attributes attributes) {
  added_.push_back({std::move(op), std::move(inputs), {claim("recovered")}, std::move(attributes)});
  return added_.back().outputs[0];
}

void Draft::replace(NamedTensor& tensor, const std::string& value) {
  added_.push_back({"Identity", {value}, {tensor.name}});
  replaced_.insert(tensor.name);
  stored_.erase(tensor.name);
}

std::set<std::string> Draft::finish() {
  std::erase_if(graph_.inputs,
                [&](const ValueInfo& each) { return replaced_.contains(each.name); });
  for (NamedTensor& tensor : tensors_) {
    if (!replaced_.contains(tensor.name)) graph_.initializers.push_back(std::move(tensor));
  }
  graph_.nodes.insert(graph_.nodes.begin(), std::make_move_iterator(added_.begin()),
                      std::make_move_iterator(added_.end()));
  return std::move(fixed_);
}

}  // namespace pullback::onnx
