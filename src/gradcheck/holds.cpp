#include "gradcheck/holds.hpp"

#include <algorithm>
#include <utility>

#include "autodiff/differentiable.hpp"
#include "graph/build.hpp"
#include "graph/expansion.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/registry.hpp"
#include "graph/transaction.hpp"
#include "lowering/lowered_op.hpp"
#include "ops/kit/op.hpp"
#include "passes/rewrite.hpp"

namespace pullback {

namespace {

// Whether the op is differentiated through an expansion that means to stop some of the gradient. In
// a built-in op, a stop that is not chosen as a result only serves the arithmetic, and is checked.
bool stops_part_of_gradient(const Node& node) {
  const OpDef& op = node.op();
  if (!op.expand || has_own_rule(op) || !op.no_gradient.empty()) return false;
  GraphData& graph = Access::data(node.graph());
  const Transaction trial(graph.self);
  const Override plain(graph.building.interceptor, nullptr);
  const auto floor = static_cast<std::uint32_t>(graph.variables.size());
  const auto is_chosen = [](Var each) {
    return each.producer().is(op::where) || each.producer().is(op::stop_gradient);
  };
  return std::ranges::any_of(
      ancestors(expand_node(node), floor, is_users(op) ? nullptr : +is_chosen),
      [](const Node& each) { return each.is(op::stop_gradient); });
}

}  // namespace

Holds::Holds()
    : op_{.name = "hold",
          .inputs = {{"x"}},
          .infer = [](const Inference& op) -> Types { return {ops::like(op.input())}; },
          .no_gradient = "it is held at one value",
          .kernel = [this](Binding& op) { return kernel(op); }} {}

Kernel Holds::kernel(const Binding& op) const {
  return [this, count = element_count(op.input().shape()).value(), record = std::vector<double>(),
          position = std::int64_t{0}, run = run_](const Buffers& buffers) mutable {
    if (std::exchange(run, run_) != run_) position = 0;
    const auto* values = buffers.input<double>();
    if (position < std::ssize(record)) {
      values = record.data() + position;
    } else if (may_record_) {
      record.insert(record.end(), values, values + count);
    }
    std::copy_n(values, count, buffers.output<double>());
    position += count;
  };
}

Results Holds::hold_around(const Node& node) const {
  if (&node.op() == &op_) return {};
  const auto hold = [&](Var x) {
    const bool is_free = carries_gradient(x) && !x.producer().is(op_.name);
    return is_free ? ops::apply_lowered(op_, {x})[0] : x;
  };
  std::vector<Var> inputs(node.inputs().begin(), node.inputs().end());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // Shapes follow from the value of a constant.
    if (inputs[i].exists() && input_spec(node.op(), i).role == Role::setting &&
        inputs[i].kind() != VarKind::constant)
      inputs[i] = hold(inputs[i]);
  }
  if (!std::ranges::equal(inputs, node.inputs())) return ops::reapply(node, inputs);
  if (stops_part_of_gradient(node)) return expand_node(node);
  if (node.op().no_gradient.empty() || std::ranges::none_of(inputs, carries_gradient)) return {};
  Results results;
  std::ranges::transform(node.outputs(), std::back_inserter(results), hold);
  return results;
}

Graph Holds::insert_into(const Graph& graph) const {
  // The bodies of an op that expands are not differentiated: one gives the value, and one the rule.
  const auto into_body = [&](const Node& node, const Attr& attr) -> Attr {
    const auto* body = std::get_if<Subgraph>(&attr.value());
    if (body == nullptr || node.op().expand) return attr;
    return std::make_shared<const Graph>(insert_into(**body));
  };
  const auto hold = [&](const Rewrite& node) { return hold_around(node); };
  return rewrite(graph, {{"hold", any_op, hold}},
                 {.copy = {.attr = into_body}, .also = graph.variables()});
}

}  // namespace pullback
