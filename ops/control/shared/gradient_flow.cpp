#include "ops/control/shared/gradient_flow.hpp"

#include <algorithm>
#include <ranges>

#include "graph/data.hpp"
#include "graph/op_names.hpp"

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace pullback::ops {
namespace {

// A mark for some of a body's floating-point variables.
class FlowMarks {
 public:
  explicit FlowMarks(const Graph& body) : marks_(Access::data(body).variables.size()) {}

  // Gives whether a mark is new.
  bool add(std::span<const Var> variables, const std::vector<bool>& marks) {
    bool is_new = false;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const Var each = variables[i];
      if (!marks[i] || !each.exists() || !is_floating(each.dtype())) continue;
      is_new = is_new || !marks_[Access::id(each)];
      marks_[Access::id(each)] = true;
    }
    return is_new;
  }

  std::vector<bool> of(std::span<const Var> variables) const {
    std::vector<bool> marks;
    for (const Var each : variables) marks.push_back(each.exists() && marks_[Access::id(each)]);
    return marks;
  }

 private:
  std::vector<bool> marks_;
};

bool has_mark(const std::vector<bool>& marks) { return std::ranges::count(marks, true) > 0; }

std::vector<bool> reached_inputs(const Node& node, const std::vector<bool>& results) {
  if (node.is(op::scan) || node.is(op::while_loop)) {
    const std::size_t carries =
        node.is(op::scan) ? static_cast<std::size_t>(node.integer("carries")) : results.size();
    return reached_from_results(*node.subgraph("body"), carries, results);
  }
  std::vector<bool> inputs(node.inputs().size(), !node.is(op::cond));
  if (!node.is(op::cond)) return inputs;
  for (const char* branch : {"then_branch", "else_branch"}) {
    const std::vector<bool> own = reached_from_results(*node.subgraph(branch), 0, results);
    for (std::size_t i = 0; i < own.size(); ++i) inputs[i + 1] = inputs[i + 1] || own[i];
  }
  return inputs;
}

}  // namespace

std::vector<bool> reached_from_results(const Graph& body, std::size_t carries,
                                       std::vector<bool> results) {
  const std::vector<Var> arguments = body.inputs();
  const std::vector<Node> nodes = body.nodes();
  const std::span<const Var> carry = std::span(arguments).first(carries);
  FlowMarks marks(body);
  marks.add(body.outputs(), results);
  // Without a trip, the state is the result.
  marks.add(carry, results);
  do {
    for (const Node& node : std::views::reverse(nodes)) {
      results = marks.of(node.outputs());
      if (node.op().no_gradient.empty() && has_mark(results))
        marks.add(node.inputs(), reached_inputs(node, results));
    }
  } while (marks.add(std::span(body.outputs()).first(carries), marks.of(carry)));
  return marks.of(arguments);
}

std::vector<bool> varied_with_arguments(const Graph& body, std::size_t carries,
                                        std::vector<bool> arguments) {
  const std::vector<Var> inputs = body.inputs();
  const std::vector<Node> nodes = body.nodes();
  FlowMarks marks(body);
  marks.add(inputs, arguments);
  do {
    for (const Node& node : nodes) {
      if (node.op().no_gradient.empty() && has_mark(marks.of(node.inputs())))
        marks.add(node.outputs(), std::vector(node.outputs().size(), true));
    }
    arguments = marks.of(body.outputs());
  } while (marks.add(std::span(inputs).first(carries), arguments));
  return marks.of(inputs);
}

}  // namespace pullback::ops
// NOLINTEND(misc-no-recursion)
