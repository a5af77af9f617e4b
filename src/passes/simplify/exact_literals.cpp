#include "passes/simplify/exact_literals.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/body.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "passes/rewrite.hpp"

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace pullback {
namespace {

bool is_weak(Var x) { return x.exists() && Access::data(x).is_weak; }

bool is_widening(const Node& node) {
  return node.is(op::cast) && node.output().dtype() == float64 && is_floating(node.input().dtype());
}

template <class Test>
bool any_in_bodies(const Node& node, const Test& test) {
  return std::ranges::any_of(Access::data(node).attrs, [&](const Attr& attr) {
    const auto* body = std::get_if<Subgraph>(&attr.value());
    return body != nullptr && std::ranges::any_of((*body)->nodes(), test);
  });
}

bool holds_widening(const Node& node) {
  return is_widening(node) || any_in_bodies(node, holds_widening);
}

// The first input that the node's bodies only read. Those before it are a predicate or a state.
std::size_t first_shared(const Node& node) {
  if (node.is(op::scan)) return static_cast<std::size_t>(node.integer("carries"));
  if (node.is(op::while_loop)) return node.outputs().size();
  if (node.is(op::while_loop_backward))
    return static_cast<std::size_t>(node.integer("states")) + node.outputs().size();
  return node.is(op::cond) ? 1 : node.is(op::cast) ? 0 : node.inputs().size();
}

bool widens_weak_input(const Node& node) {
  return std::ranges::any_of(node.inputs(), is_weak) &&
         std::ranges::any_of(node.inputs().subspan(first_shared(node)), is_weak) &&
         holds_widening(node);
}

bool has_work(const Node& node) { return widens_weak_input(node) || any_in_bodies(node, has_work); }

// A body that takes float64 for these of its last arguments, and makes them weak itself.
Subgraph with_weak_arguments(const Graph& body, std::span<const Var> last) {
  Graph wider = empty_like(body);
  std::vector<Var> arguments = body.inputs();
  const std::size_t first = arguments.size() - last.size();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool widens = i >= first && is_weak(last[i - first]);
    Var& argument = arguments[i];
    argument = wider.input(argument.name(), widens ? float64 : argument.dtype(), argument.shape());
    if (widens) argument = apply_op("cast", {argument}, {{"dtype", float32}, {"weak", true}});
  }
  wider.set_outputs(inline_body(wider, body, arguments));
  std::optional<Graph> exact = with_exact_literals(wider);
  return std::make_shared<const Graph>(std::move(exact ? *exact : wider));
}

class Widener {
 public:
  Results operator()(const Rewrite& node) {
    if (!widens_weak_input(node)) return {};
    if (node.is(op::cast)) return {widened(node.input())};
    const std::span<const Var> shared = node.inputs().subspan(first_shared(node));
    std::vector<Var> inputs(node.inputs().begin(), node.inputs().end());
    for (Var& input : std::span(inputs).last(shared.size()))
      input = is_weak(input) ? widened(input) : input;
    Attrs attrs = node.attrs();
    for (auto& [name, attr] : attrs) {
      if (const auto* body = std::get_if<Subgraph>(&attr.value()))
        attr = with_weak_arguments(**body, shared);
    }
    return ops::reapply(node, inputs, attrs);
  }

 private:
  Var widened(Var weak) {
    for (std::vector<Var> pending = {weak}; !pending.empty();) {
      const Node node = pending.back().producer();
      const auto is_open = [&](Var input) { return is_weak(input) && !wide_.contains(input); };
      if (!is_open(pending.back())) {
        pending.pop_back();
      } else if (std::ranges::any_of(node.inputs(), is_open)) {
        std::ranges::copy_if(node.inputs(), std::back_inserter(pending), is_open);
      } else {
        widen(node);
      }
    }
    return wide_.at(weak);
  }

  void widen(const Node& node) {
    std::vector<Var> inputs(node.inputs().begin(), node.inputs().end());
    for (Var& input : inputs) input = is_weak(input) ? wide_.at(input) : input;
    const Results results =
        node.is(op::cast) ? Results{cast(inputs[0], float64)} : ops::reapply(node, inputs);
    for (std::size_t i = 0; i < results.size(); ++i) wide_[node.output(i)] = results[i];
  }

  std::unordered_map<Var, Var> wide_;
};

}  // namespace

std::optional<Graph> with_exact_literals(const Graph& graph, CopyOptions options) {
  if (std::ranges::none_of(graph.nodes(), has_work)) return {};
  options.attr = [](const Node& /*node*/, const Attr& attr) -> Attr {
    const auto* body = std::get_if<Subgraph>(&attr.value());
    std::optional<Graph> exact = body != nullptr ? with_exact_literals(**body) : std::nullopt;
    return exact ? Attr(std::make_shared<const Graph>(*std::move(exact))) : attr;
  };
  Widener widener;
  return rewrite(graph, {{"widen-literals", any_op, std::ref(widener)}}, {std::move(options)});
}

}  // namespace pullback
// NOLINTEND(misc-no-recursion)
