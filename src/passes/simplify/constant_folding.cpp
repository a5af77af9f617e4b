#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/thread_pool.hpp"
#include "graph/frozen.hpp"
#include "graph/origin.hpp"
#include "passes/legalize.hpp"
#include "passes/simplify/rules.hpp"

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

// A broadcast or a range is cheaper to compute than to store, weights of few bits are meant to stay
// so, and a loop may never end.
bool is_worth_folding(const Node& node) {
  std::int64_t budget = 1024;
  auto bytes = static_cast<double>(budget * 8);
  for (const Var input : node.inputs()) {
    if (!input.exists()) continue;
    if (!is_fixed(input)) return false;
    budget += input.value().size();
    bytes += static_cast<double>(input.value().byte_size());
  }
  for (const Var output : node.outputs()) {
    if (!is_concrete(output.shape())) return false;
    const std::int64_t count = element_count(output.shape()).value();
    budget -= count;
    if (is_floating(output.dtype()))
      bytes -=
          static_cast<double>(count) * std::min(static_cast<double>(size_of(output.dtype())), 4.0);
  }
  const auto is_body = [](const AttrSpec& spec) { return spec.type == AttrType::graph; };
  return budget >= 0 && bytes >= 0 && is_determined(node) &&
         std::ranges::none_of(node.op().attrs, is_body);
}

Tensor viewed_as(const Tensor& value, Var view) {
  if (value.dtype() == view.dtype()) return value.reshape(to_ints(view.shape()));
  Tensor result(view.dtype(), to_ints(view.shape()));
  if (result.byte_size() != value.byte_size()) fail("a view must have the bytes of its input.");
  if (result.size() > 0) std::memcpy(result.mutable_data(), value.data(), result.byte_size());
  return result;
}

std::vector<Tensor> evaluate(const Node& node) {
  if (node.op().traits.view) return {viewed_as(node.input().value(), node.output())};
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
  const auto no_compiler = [](const Graph& /*body*/) -> CompiledBody {
    fail("only a plan can compile a body.");
  };
  Binding binding = Access::binding(node, 1, {}, no_compiler);
  const Kernel kernel = bind_kernel(binding);
  kernel({inputs.data(), outputs.data(), allocate_aligned(Access::scratch_bytes(binding)).get()});
  return results;
}

// Parts that are too large to fold may be recognised as the op again, which then has to stay whole.
Results parts_of(const Node& node) {
  struct Open {
    const OpDef* op;
    const Open* outer;
  };
  thread_local const Open* innermost = nullptr;
  const Open own{&node.op(), innermost};
  for (const Open* each = innermost; each != nullptr; each = each->outer) {
    if (each->op == own.op && !node.op().kernel && !node.op().loop) return {};
  }
  const Override deeper(innermost, &own);
  return legalize(node);
}

}  // namespace

Results fold_constants(const Rewrite& node) {
  if (Results known = constants_from_contents(node); !known.empty()) return known;
  if (!is_worth_folding(node)) return {};
  // As a constant, the gradient of a dropout would no longer keep the model's mode from changing.
  const bool is_model = Access::data(node.graph()).planning.purpose == detail::Purpose::model;
  if (is_model && node.op().in_mode && is_gradient_node(node)) return {};
  // The parts come through here in turn. Any that are left may be ops that only a plan can hold.
  if (Results parts = parts_of(node); !parts.empty()) {
    const bool folded = std::ranges::all_of(parts, [](Var part) { return is_fixed(part); });
    return folded || !is_model ? parts : Results();
  }
  if (!node.op().kernel && !node.op().loop && !node.op().traits.view) return {};
  std::vector<Tensor> values;
  try {
    values = evaluate(node);
  } catch (const Error&) {
    return {};  // It needs a plan, or fails when it runs; in a branch, that may be never.
  }
  Results constants;
  for (const Tensor& value : values) constants.push_back(node.graph().constant(value));
  return constants;
}

}  // namespace pullback
