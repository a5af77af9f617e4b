// Files of PyTorch's TorchScript exporter. Parameters and buffers alike have their names from the
// state_dict, what was folded from them has a name such as "onnx::MatMul_217", and a node's name
// has the path of its module: "/encoder/layer.0/query/MatMul".
#include "core/fail.hpp"
#include "io/onnx/import/recovery/patterns.hpp"
#include "io/onnx/import/recovery/recovery.hpp"
#include "io/onnx/import/recovery/ties.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::onnx {
namespace {

// Files of the dynamo exporter come here too, once a tool has stripped their notes.
bool is_folded(const NamedTensor& tensor) {
  return tensor.name.starts_with("onnx::") || is_numbered(tensor.name, "") ||
         is_numbered(tensor.name, "val_");
}

bool is_product(const Use& use) {
  return use.is({"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"});
}

std::string_view scope_of(std::string_view node) { return node.substr(0, node.rfind('/') + 1); }

// Tells which folded weights with equal values belong to one module.
class Modules {
 public:
  explicit Modules(Draft& draft) : draft_(draft) {
    for (const NodeProto& node : draft.graph().nodes) {
      for (std::string_view scope = scope_of(node.name); scope.size() > 1;
           scope = scope_of(scope.substr(0, scope.size() - 1)))
        scopes_.emplace(scope);
    }
    // The exporter lists a tied parameter once, so two that are equal come from a deepcopy.
    std::map<std::string_view, const NamedTensor*> firsts;
    for (const NamedTensor* tensor : draft.undecided()) {
      if (is_folded(*tensor)) continue;
      named_.emplace(leaf_of(module_of(tensor->name)));
      if (is_uniform(tensor->value)) continue;
      const auto [first, is_new] = firsts.emplace(io::bytes_of(tensor->value), tensor);
      if (!is_new) note_clones(place_of(*first->second), place_of(*tensor));
    }
  }

  // The name of the first node that reads it, as it would be in the first call of each module.
  // Later calls are "query_1", "query_2", and so on.
  std::string place_of(const NamedTensor& tensor) const {
    const std::vector<Use>& uses = draft_.uses(tensor.name);
    std::string_view rest = uses.empty() ? std::string_view() : uses.front().node->name;
    std::string place;
    for (std::size_t end = 0; (end = rest.find('/')) != std::string_view::npos;
         rest.remove_prefix(end + 1)) {
      const std::string part(rest.substr(0, end));
      const std::string stem = part.substr(0, part.rfind('_'));
      const bool is_later_call = is_numbered(part, stem + "_") && !named_.contains(part) &&
                                 scopes_.contains(place + stem + "/");
      place += (is_later_call ? stem : part) + "/";
    }
    return place.append(rest);
  }

  // The innermost module around that node which is a copy of another, or has one.
  std::string clone_of(const NamedTensor& tensor) const {
    std::string scope(scope_of(place_of(tensor)));
    while (!scope.empty() && !clones_.contains(scope)) {
      scope.pop_back();
      scope.resize(scope_of(scope).size());
    }
    return scope;
  }

 private:
  // The copies are the outermost modules in whose paths the two places differ.
  void note_clones(std::string_view a, std::string_view b) {
    a = scope_of(a), b = scope_of(b);
    if (a == b) return;
    const auto [in_a, in_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend());
    const auto shared = static_cast<std::size_t>(in_a - a.rbegin());
    for (const std::string_view path : {a, b})
      clones_.emplace(path.substr(0, path.find('/', path.size() - shared) + 1));
  }

  const Draft& draft_;
  std::unordered_set<std::string> scopes_, named_, clones_;
};

void tie_folded_weights(Draft& draft) {
  const Modules modules(draft);
  std::vector<NamedTensor*> folded = draft.undecided();
  std::erase_if(folded, [](const NamedTensor* each) { return !is_folded(*each); });
  // Uniform values say nothing, so only the calls of one module share them.
  std::map<std::pair<std::string, std::string_view>, const NamedTensor*> firsts;
  for (NamedTensor* tensor : folded) {
    if (!is_uniform(tensor->value)) continue;
    const std::string place = modules.place_of(*tensor);
    const auto [first, is_new] =
        firsts.emplace(std::pair(place, io::bytes_of(tensor->value)), tensor);
    if (!is_new && place.starts_with('/') &&
        first->second->value.dtype() == tensor->value.dtype() &&
        draft.uses(tensor->name)[0].input == draft.uses(first->second->name)[0].input)
      tie_reshaped(draft, *tensor, *first->second);
  }
  tie_copies(draft, folded, [&](const NamedTensor& copy, const NamedTensor& original) {
    const std::string own = modules.clone_of(copy), other = modules.clone_of(original);
    return own == other || own.empty() || other.empty();
  });
}

// Whether the value is an input of the model, at most rearranged or scaled by literals.
bool is_raw_input(const Draft& draft, std::string name) {
  constexpr int most_steps = 8;
  for (int step = 0; step < most_steps; ++step) {
    const NodeProto* node = draft.producer(name);
    if (node == nullptr) return draft.stored(name) == nullptr;
    if (node->inputs.empty()) return false;
    const NodeProto* factor = draft.producer(node->inputs.back());
    const bool scales = is_among(node->op_type, {"Div", "Mul"}) && factor != nullptr &&
                        factor->op_type == "Constant";
    if (!scales && !is_among(node->op_type, {"Cast", "Flatten", "Identity", "Reshape", "Resize",
                                             "Transpose", "Unsqueeze"}))
      return false;
    name = node->inputs[0];
  }
  return false;
}

// Whether it is the mean or the deviation in (input - mean) / deviation.
bool standardizes_input(const Draft& draft, const Use& use) {
  const auto centers = [&](const NodeProto* node) {
    return node != nullptr && node->op_type == "Sub" && node->inputs.size() == 2 &&
           !node->outputs.empty() && is_raw_input(draft, node->inputs[0]);
  };
  // Before a distance or at the end, what is subtracted may well be learnt.
  const auto goes_on = [](const Use& next) {
    const std::vector<std::string>& inputs = next.node->inputs;
    return next.input == 0 && (is_product(next) || next.is({"Div"}) ||
                               (next.is({"Mul"}) && inputs.front() != inputs.back()));
  };
  if (use.input != 1) return false;
  if (use.is({"Div"})) return centers(draft.producer(use.node->inputs[0]));
  return centers(use.node) && std::ranges::any_of(draft.consumers(use.node->outputs[0]), goes_on);
}

bool has_buffer_name(std::string_view leaf) {
  if (leaf == "_u" || leaf.ends_with("weight_u") || leaf.ends_with("inv_freq")) return true;
  for (const std::string_view learnt : {"log", "weight", "bias"}) {
    if (leaf.find(learnt) != std::string_view::npos) return false;
  }
  return is_among(leaf.substr(leaf.rfind('_') + 1),
                  {"mean", "means", "std", "stds", "stddev", "var", "variance", "eps", "cached",
                   "window", "anchors"});
}

bool is_buffer(const Draft& draft, const NamedTensor& tensor) {
  const std::string_view leaf = leaf_of(tensor.name);
  if (leaf == "weight" || (leaf == "bias" && tensor.value.rank() == 1)) return false;
  const std::vector<Use> uses = draft.consumers(tensor.name);
  const auto selects = [](const Use& use) { return use.is({"Equal", "Mul", "Sub", "Where"}); };
  const bool may_be_mask =
      leaf.ends_with("mask") || (!is_uniform(tensor.value) && std::ranges::any_of(uses, selects));
  return has_buffer_name(leaf) || (may_be_mask && is_binary(tensor.value)) ||
         std::ranges::any_of(uses, [&](const Use& use) { return standardizes_input(draft, use); });
}

// A state_dict has each module's parameters before its buffers. So what follows a buffer is one,
// unless its name says otherwise.
void fix_buffers(Draft& draft) {
  std::set<std::string_view> past_parameters;
  for (const NamedTensor* tensor : draft.undecided()) {
    const bool is_listed = !is_folded(*tensor);
    const bool follows_buffer = is_listed && past_parameters.contains(module_of(tensor->name)) &&
                                !is_among(leaf_of(tensor->name), {"weight", "bias"});
    if (follows_buffer || is_buffer(draft, *tensor)) {
      draft.fix(*tensor);
      if (is_listed) past_parameters.insert(module_of(tensor->name));
    }
    if (is_sinusoidal(tensor->value)) draft.fix(*tensor);
  }
}

// Why a folded tensor is more than a weight in another order, or nothing. Of its own accord, the
// exporter transposes for MatMul, reorders for recurrent layers, adds axes for broadcasting, and
// folds a batch norm into both the filters and the bias of a convolution.
std::string_view sign_of_arithmetic(const Draft& draft, const NamedTensor& tensor, const Use& use) {
  const Tensor& value = tensor.value;
  const std::vector<std::string>& inputs = use.node->inputs;
  if (is_product(use) && use.input < 2) {
    const NamedTensor* bias = inputs.size() > 2 ? draft.stored(inputs[2]) : nullptr;
    const bool is_conv = use.is({"Conv", "ConvTranspose"});
    const bool has_norm = is_conv && bias != nullptr && is_folded(*bias);
    if (has_norm ? has_masked_tap(value) : has_masked_elements(value))
      return "a weight and a mask, as its zeros show";
    if (bias != nullptr ? !is_folded(*bias) : is_conv && inputs.size() < 3)
      return "a weight, as weight normalisation or a scale does";
  }
  if (use.is({"Add"}) && is_spread_table(value) && !is_additive_mask(value))
    return "a smaller table";
  const bool has_new_axis = std::ranges::count(value.shape(), 1) > 0;
  if (use.is({"Div", "Mul", "Pow", "Sub"}) && !has_new_axis) return "a parameter or a buffer";
  return {};
}

void refuse_folded(NamedTensor& tensor, std::string_view origin) {
  tensor.metadata[std::string(untrainable_key)] = fmt::format(
      "the exporter computed it from {}, and stored only the result. Export with "
      "do_constant_folding=False.",
      origin);
}

void examine_folded(Draft& draft, NamedTensor& tensor, const std::vector<NamedTensor*>& named) {
  for (const Use& use : draft.consumers(tensor.name)) {
    const std::string_view origin = sign_of_arithmetic(draft, tensor, use);
    if (!origin.empty()) return refuse_folded(tensor, origin);
  }
  for (const NamedTensor* other : named) {
    if (tensor.value.rank() == 2 && is_multiple_of(tensor.value, other->value))
      return refuse_folded(tensor, fmt::format("\"{}\" and a factor", other->name));
  }
  // A lookup at constant positions, or an expansion, repeats the rows of a table.
  if (tensor.value.rank() > 1 && tensor.value.shape().back() > 1 && !is_uniform(tensor.value) &&
      !is_additive_mask(tensor.value) &&
      std::ranges::any_of(draft.uses(tensor.name),
                          [](const Use& use) { return use.is({"Add", "Concat"}); }))
    tie_repeated_rows(draft, tensor, tensor.name);
}

}  // namespace

void separate_aliases(GraphProto& graph) {
  std::unordered_map<std::string, Tensor> stored;
  for (const NamedTensor& each : graph.initializers) stored.emplace(each.name, each.value);
  std::vector<NodeProto> kept;
  for (NodeProto& node : graph.nodes) {
    // The Identity nodes of the program itself have their module in their names.
    if (node.op_type == "Identity" && is_numbered(node.name, "Identity_") &&
        node.inputs.size() == 1 && node.outputs.size() == 1 && stored.contains(node.inputs[0])) {
      graph.initializers.push_back({node.outputs[0], stored[node.inputs[0]]});
    } else {
      kept.push_back(std::move(node));
    }
  }
  graph.nodes = std::move(kept);
}

void recover_torchscript(Draft& draft, bool has_folded_literals) {
  tie_folded_weights(draft);
  fix_buffers(draft);
  std::vector<NamedTensor*> named = draft.undecided();
  std::erase_if(
      named, [](const NamedTensor* each) { return is_folded(*each) || each->value.rank() != 2; });
  for (NamedTensor* tensor : draft.undecided()) {
    if (!is_folded(*tensor) || is_numbered(tensor->name, "val_")) continue;
    if (has_folded_literals && tensor->value.size() == 1 && tensor->value.rank() < 2) {
      draft.fix(*tensor);
    } else {
      examine_folded(draft, *tensor, named);
    }
  }
}

}  // namespace pullback::onnx
