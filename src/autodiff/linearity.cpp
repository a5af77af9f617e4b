// A node is linear in some inputs if its gradients for them read neither them nor its results. So
// the ops' own rules tell, and no op needs to declare it.
#include "autodiff/linearity.hpp"

#include <algorithm>
#include <unordered_map>

#include "autodiff/differentiable.hpp"
#include "autodiff/rules.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/transaction.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback {
namespace {

// On the variables in question. Zero is both free of them and linear in them.
enum class Dependence : std::uint8_t { zero, none, linear, curved, steered };
using Dependences = std::vector<Dependence>;

bool is_zero(Var x) {
  const auto only_moves = [](const Node& node) {
    return node && (node.op().traits.view || node.is(op::broadcast_to) || node.is(op::cast));
  };
  while (only_moves(x.producer())) x = x.producer().input();
  if (x.producer().is(op::full)) return x.producer().number("value") == 0;
  return is_fixed(x) && x.value() == Tensor(x.dtype(), x.value().shape());
}

// Of a value that is one or the other.
Dependence either(Dependence a, Dependence b) {
  const auto [low, high] = std::minmax(a, b);
  return low == Dependence::none && high == Dependence::linear ? Dependence::curved : high;
}

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
class DependenceTrace {
 public:
  DependenceTrace(std::span<const Var> results, std::span<const Var> sources,
                  const Dependences& given) {
    std::uint32_t floor = detail::no_node;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      known_[sources[i]] = given[i];
      floor = std::min(floor, Access::id(sources[i]));
    }
    for (const Node& node : ancestors(results, floor)) {
      if (known_.contains(node.output())) continue;
      const Dependences inputs = of(node.inputs());
      if (inputs.empty() || std::ranges::max(inputs) < Dependence::linear) continue;
      const Dependences outputs = through(node, inputs);
      for (std::size_t i = 0; i < outputs.size(); ++i) known_[node.output(i)] = outputs[i];
    }
  }

  Dependences of(std::span<const Var> variables) const {
    Dependences all;
    for (const Var each : variables) {
      const auto found = known_.find(each);
      all.push_back(found != known_.end()             ? found->second
                    : !each.exists() || is_zero(each) ? Dependence::zero
                                                      : Dependence::none);
    }
    return all;
  }

 private:
  static Dependences of_body(const Node& node, std::string_view name,
                             const Dependences& arguments) {
    // Trying a rule adds nodes for a moment, and bodies are shared.
    const Graph body = node.subgraph(name)->clone();
    return DependenceTrace(body.outputs(), body.inputs(), arguments).of(body.outputs());
  }

  // Nothing if the variables decide the trips.
  static Dependences through_loop(const Node& node, Dependences arguments) {
    const bool is_scan = node.is(op::scan);
    const auto carried =
        is_scan ? static_cast<std::size_t>(node.integer("carries")) : node.outputs().size();
    // A sum starts from zero, and so does a counter.
    for (std::size_t i = 0; i < carried; ++i) {
      if (arguments[i] != Dependence::zero) continue;
      arguments[i] = carries_gradient(node.input(i)) ? Dependence::linear : Dependence::none;
    }
    Dependences results;
    for (Dependences before; before != arguments;) {
      before = arguments;
      results = of_body(node, "body", arguments);
      for (std::size_t i = 0; i < carried; ++i)
        arguments[i] = results[i] = either(arguments[i], results[i]);
    }
    if (!is_scan && of_body(node, "condition", arguments)[0] >= Dependence::linear) return {};
    return results;
  }

  static Dependences through_branches(const Node& node, const Dependences& inputs) {
    if (inputs[0] >= Dependence::linear) return {};
    const Dependences arguments(inputs.begin() + 1, inputs.end());
    Dependences results = of_body(node, "then_branch", arguments);
    std::ranges::transform(results, of_body(node, "else_branch", arguments), results.begin(),
                           either);
    return results;
  }

  Dependences through(const Node& node, const Dependences& inputs) const {
    const std::size_t count = node.outputs().size();
    if (node.is(op::cond) || node.is(op::scan) || node.is(op::while_loop)) {
      Dependences results =
          node.is(op::cond) ? through_branches(node, inputs) : through_loop(node, inputs);
      results.resize(count, Dependence::steered);
      std::ranges::replace(results, Dependence::curved, Dependence::steered);
      return results;
    }
    // These follow from shapes alone.
    if (node.output().type().contents) return Dependences(count, Dependence::none);
    const Dependence worst = std::ranges::max(inputs);
    const bool is_curved = worst == Dependence::linear && !is_linear(node, inputs);
    return Dependences(count, is_curved ? Dependence::curved : worst);
  }

  // Each other operand must be a factor, whose gradient reads a dependent one, and not a term.
  bool is_linear(const Node& node, const Dependences& inputs) const try {
    if (!node.op().no_gradient.empty() || !std::ranges::all_of(node.outputs(), carries_gradient))
      return false;
    const Transaction trial(node.graph());
    std::vector<Var> cotangents;
    std::vector<bool> needs;
    for (const Var output : node.outputs()) cotangents.push_back(ones_like(output));
    for (std::size_t i = 0; i < inputs.size(); ++i)
      needs.push_back(inputs[i] != Dependence::zero && carries_gradient(node.input(i)));
    const std::uint32_t floor = Access::id(cotangents[0]);
    Gradients gradients = plain_gradients(Access::backward(node, cotangents, needs));
    gradients.resize(inputs.size());
    const auto reads_dependent = [&](const Node& reader) {
      return !reader.output().type().contents &&
             std::ranges::any_of(reader.inputs(), [&](Var input) {
               return input.exists() &&
                      (input.producer() == node || of({&input, 1})[0] == Dependence::linear);
             });
    };
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!needs[i]) continue;
      const bool reads = !gradients[i].exists() ||
                         std::ranges::any_of(ancestors({&gradients[i], 1}, floor), reads_dependent);
      if (reads == (inputs[i] == Dependence::linear)) return false;
    }
    return true;
  } catch (const LimitError&) {
    throw;
  } catch (const Error&) {
    return false;  // It has no rule to tell by.
  }

  std::unordered_map<Var, Dependence> known_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Linearity linearity(std::span<const Var> results, std::span<const Var> variables) {
  const DependenceTrace trace(results, variables,
                              Dependences(variables.size(), Dependence::linear));
  Dependence all = Dependence::linear;
  for (const Dependence each : trace.of(results)) all = either(all, each);
  if (all == Dependence::linear) return Linearity::linear;
  return all == Dependence::curved ? Linearity::curved : Linearity::steered;
}

}  // namespace pullback
