#include <algorithm>

#include "core/memory.hpp"
#include "core/thread_pool.hpp"
#include "passes/legalize.hpp"
#include "passes/rewrite.hpp"

namespace pullback {
namespace {

Results constants_from_contents(const Node& node) {
  const auto is_known = [](Var output) {
    const Type& type = output.type();
    return type.contents && is_concrete(*type.contents) && is_concrete(type.shape);
  };
  if (!std::ranges::all_of(node.outputs(), is_known)) return {};
  Results constants;
  for (const Var output : node.outputs()) {
    const Tensor value =
        Tensor::from<std::int64_t>(to_ints(output.shape()), to_ints(*output.type().contents));
    constants.push_back(node.graph().constant(value.cast(output.dtype())));
  }
  return constants;
}

// A broadcast or a range is cheaper to compute than to store, and a loop may never end.
bool is_worth_folding(const Node& node) {
  std::int64_t budget = 1024;
  for (const Var input : node.inputs()) {
    if (!input.exists()) continue;
    if (input.kind() != VarKind::constant) return false;
    budget += input.value().size();
  }
  for (const Var output : node.outputs()) {
    if (!is_concrete(output.shape())) return false;
    budget -= element_count(output.shape()).value();
  }
  const auto is_body = [](const AttrSpec& spec) { return spec.type == AttrType::graph; };
  return budget >= 0 && is_determined(node) && std::ranges::none_of(node.op().attrs, is_body);
}

std::vector<Tensor> evaluate(const Node& node) {
  if (node.op().traits.view) {
    const Tensor& value = node.input().value();
    return {value.reshape(to_ints(node.output().shape()))};
  }
  std::vector<Tensor> results;
  std::vector<void*> outputs;
  for (const Var output : node.outputs()) {
    outputs.push_back(results.emplace_back(output.dtype(), to_ints(output.shape())).mutable_data());
  }
  if (std::ranges::all_of(results, [](const Tensor& result) { return result.size() == 0; }))
    return results;
  std::vector<const void*> inputs(std::max(node.inputs().size(), node.op().inputs.size()));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (node.input(i).exists()) inputs[i] = node.input(i).value().data();
  }
  // The rest of a program is planned in the middle of a run, which has its threads.
  const ThreadLimit serial(1);
  Binding binding = Access::binding(node, 1, {}, nullptr);
  const Kernel kernel = bind_kernel(binding);
  kernel({inputs.data(), outputs.data(), allocate_aligned(Access::scratch_bytes(binding)).get()});
  return results;
}

}  // namespace

Results fold_constants(const Rewrite& node) {
  if (Results known = constants_from_contents(node); !known.empty()) return known;
  if (!is_worth_folding(node)) return {};
  // The parts come through here in turn. Any that are left may be ops that only a plan can hold.
  if (Results parts = legalize(node); !parts.empty()) {
    const bool folded =
        std::ranges::all_of(parts, [](Var part) { return part.kind() == VarKind::constant; });
    return folded || Access::data(node.graph()).purpose != detail::Purpose::model ? parts
                                                                                  : Results();
  }
  std::vector<Tensor> values;
  try {
    values = evaluate(node);
  } catch (const Error&) {
    return {};  // The node fails when it runs; in a branch, that may be never.
  }
  Results constants;
  for (const Tensor& value : values) constants.push_back(node.graph().constant(value));
  return constants;
}

}  // namespace pullback
