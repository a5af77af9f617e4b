#include "io/onnx/import/recovery/recovery.hpp"

#include "io/onnx/import/recovery/fx_notes.hpp"
#include "io/onnx/import/recovery/patterns.hpp"
#include "io/onnx/import/recovery/ties.hpp"
#include "io/tensors/raw_tensor.hpp"

namespace pullback::onnx {
namespace {

// Whether it is the matrix or the offset of a MatMul and the Add that follows it.
bool is_of_linear_layer(const Draft& draft, const NamedTensor& tensor) {
  const auto adds_to_product = [&](const Use& use) {
    if (!use.is({"Add"}) || use.node->inputs.size() != 2) return false;
    const NodeProto* product = draft.producer(use.node->inputs[0]);
    return product != nullptr && product->op_type == "MatMul" &&
           draft.stored(use.node->inputs[1]) != nullptr;
  };
  return std::ranges::any_of(draft.uses(tensor.name), [&](const Use& use) {
    return adds_to_product(use) ||
           (use.is({"MatMul"}) && !use.node->outputs.empty() &&
            std::ranges::any_of(draft.uses(use.node->outputs[0]), adds_to_product));
  });
}

// Whatever the exporter, no two weights are each other's transposes by chance.
void tie_transposes(Draft& draft) {
  std::vector<NamedTensor*> matrices = draft.undecided();
  std::erase_if(matrices, [&](const NamedTensor* each) {
    return each->value.rank() != 2 || is_binary(each->value) ||
           std::ranges::count(draft.graph().inputs, each->name, &ValueInfo::name) > 0;
  });
  tie_copies(draft, matrices, [](const NamedTensor& copy, const NamedTensor& original) {
    const Ints& shape = copy.value.shape();
    return original.value.shape() == Ints{shape[1], shape[0]} && std::min(shape[0], shape[1]) > 1 &&
           io::bytes_of(copy.value) != io::bytes_of(original.value);
  });
}

}  // namespace

bool is_literal_name(std::string_view name) {
  return is_numbered(name, "val_") || name.starts_with("scalar_tensor") ||
         name.starts_with("onnx::") || is_numbered(name, "") ||
         name.find("onstant") != std::string_view::npos;
}

RecoveredGraph recover_weights(const ModelProto& model) {
  RecoveredGraph result{model.graph};
  GraphProto& graph = result.graph;
  const auto has_initializer = [&](const auto& test) {
    return std::ranges::any_of(graph.initializers, test);
  };
  const bool is_own = model.producer == own_producer;
  // Tools that edit a model put their own name on it.
  const bool is_torch =
      model.producer == "pytorch" || graph.metadata.contains(signature_key) ||
      has_initializer([](const NamedTensor& each) { return each.name.starts_with("onnx::"); });
  const bool has_weights =
      has_initializer([](const NamedTensor& each) { return is_floating(each.value.dtype()); });
  if (is_torch && !is_own) {
    separate_aliases(graph);
    for (NodeProto& node : graph.nodes) {
      if (node.op_type == "BatchNormalization") node.metadata.emplace(unbiased_key, "true");
    }
  }
  // PyTorch's Constant nodes hold weights only if it was told to store none as initialisers.
  if (!is_own) lift_constant_nodes(graph, !is_torch || !has_weights, &result.fixed);

  Draft draft(graph);
  for (const NamedTensor* tensor : draft.undecided()) {
    // Simplifiers turn Constant nodes into initialisers, under the names of their outputs.
    const bool was_node = has_weights && tensor->name.find("/Constant") != std::string::npos;
    const bool is_number = tensor->value.size() == 1 && is_numbered(tensor->name, "val_") &&
                           !graph.metadata.contains(signature_key);
    // scikit-learn's converter stores literals and what scalers have measured beside the weights.
    const bool is_setting = model.producer == "skl2onnx" && !is_of_linear_layer(draft, *tensor);
    if (was_node || is_number || is_setting || result.fixed.contains(tensor->name))
      draft.fix(*tensor);
  }
  if (graph.metadata.contains(signature_key)) {
    recover_dynamo(draft);
  } else if (is_torch) {
    recover_torchscript(draft, !model.producer_version.empty() && model.producer_version < "2");
  } else {
    tie_transposes(draft);
  }
  result.fixed = draft.finish();
  return result;
}

}  // namespace pullback::onnx
