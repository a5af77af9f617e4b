#include "lowering/loops/bodies.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/registry.hpp"
#include "lowering/loops/control.hpp"
#include "lowering/loops/plan_control.hpp"
#include "lowering/loops/sparse_sums.hpp"
#include "lowering/lower.hpp"
#include "passes/legalize.hpp"
#include "passes/simplify/rules.hpp"

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace pullback {
namespace {

// Whether it may run although the body might not: it cannot fail, and takes little time.
bool may_run_in_vain(const Node& node, Runs runs) {
  const OpDef& op = node.op();
  if (op.loop || op.traits.view) return true;
  if (control_of(node) || std::ranges::count(op.inputs, Role::index, &InputSpec::role) > 0)
    return false;
  // A lowered op that reads only weights prepares them.
  const bool is_lowered = op.family == "custom" && !is_users(op);
  return op.traits.routing || is_lowered || (node.is(op::matmul) && runs == Runs::any_number);
}

// The invariant variables of a lowered body that the rest of it reads, constants apart.
Vars invariant_frontier(const Graph& body, Runs runs) {
  const std::vector<Node> nodes = body.nodes();
  std::vector<bool> is_outside(Access::data(body).variables.size());
  for (const Var input : body.inputs())
    is_outside[Access::id(input)] = Access::data(input).is_invariant();
  const auto is_at_hand = [&](Var each) {
    return !each.exists() || each.kind() == VarKind::constant || is_outside[Access::id(each)];
  };
  for (const Node& node : nodes) {
    const bool moves = Access::data(node.output()).is_invariant() &&
                       std::ranges::all_of(node.inputs(), is_at_hand) &&
                       (runs == Runs::at_least_once || may_run_in_vain(node, runs));
    for (const Var output : node.outputs()) is_outside[Access::id(output)] = moves;
  }
  const auto is_given = [&](Var each) {
    // These cost their readers nothing, but would take memory outside.
    const Node node = each.producer();
    return is_outside[Access::id(each)] &&
           !(node && (node.op().traits.view || node.is(op::broadcast_to)));
  };
  Vars frontier = needed_variables(body, body.outputs(), is_given);
  std::erase_if(frontier, [&](Var each) { return !is_given(each); });
  return frontier;
}

bool has_known_shapes(const Graph& body) {
  const std::vector<bool> live = live_variables(body, body.outputs());
  return std::ranges::all_of(body.nodes(), [&](const Node& node) {
    return !live[Access::id(node.output())] ||
           (is_determined(node) && Access::data(node).symbols.empty());
  });
}

}  // namespace

Var add_body_input(Graph& body, const Type& type) {
  return add_variable(Access::data(body),
                      {.kind = VarKind::input, .type = {type.dtype, type.shape}}, "argument");
}

Graph cut_body(const Graph& graph, std::span<const Var> arguments, std::span<const Var> results) {
  Graph body;
  Access::data(body).is_body = true;
  Access::data(body).planning.purpose = Access::data(graph).planning.purpose;
  {
    GraphCopier copier(graph, body, {.keep_names = false});
    for (const Var each : arguments) copier.map(each, add_body_input(body, each.type()));
    body.set_outputs(copier.copy(results));
  }
  return body;
}

detail::Interceptor merging_equal_nodes() {
  return [merge = merge_common_subexpressions()](const Node& node) {
    return node.is(op::identity) ? Results{node.input()} : merge(Access::rewrite(node, {}));
  };
}

struct BodyPlanner::Hoisted {
  Graph body;
  /// The variables of the body that come from outside, and those that they stand for.
  Vars inside = {}, outside = {};
};

BodyPlanner::BodyPlanner(Graph& outer, RuleLog log)
    : outer_(outer), log_(std::move(log)), merging_(merging_equal_nodes()) {}

BodyPlanner::Hoisted BodyPlanner::lower_and_hoist(const BodyPart& part, const Vars& shared,
                                                  Runs runs) {
  const bool optimize = Access::data(outer_).planning.purpose == detail::Purpose::optimized_plan;
  Hoisted plain{empty_like(*part.graph)};
  Graph& body = plain.body;
  Vars operands;
  {
    const Override sums(Access::data(body).building.interceptor,
                        optimize ? adding_sparse_terms_in_place() : nullptr);
    GraphCopier copier(*part.graph, body, {.keep_names = false});
    for (const Var own : part.own) copier.map(own, add_body_input(body, own.type()));
    for (std::size_t i = 0; i < shared.size(); ++i) {
      if (shared[i].kind() == VarKind::constant) {
        copier.map(part.shared[i], body.constant(shared[i].value()));
        continue;
      }
      const Var input = add_body_input(body, shared[i].type());
      copier.map(part.shared[i], input);
      plain.inside.push_back(input);
      plain.outside.push_back(shared[i]);
      // To a loop's body, whatever is shared is a weight.
      if (runs != Runs::at_most_once || Access::data(shared[i]).is_invariant())
        Access::data(input).weight = std::make_shared<const detail::Storage>();
    }
    body.set_outputs(copier.copy(part.results));
  }
  if (!optimize) return plain;
  Hoisted hoisted{plan_control(lower(body, {}, true, log_), log_, Nesting::body)};
  if (!has_known_shapes(hoisted.body)) return plain;

  const Vars inputs = hoisted.body.inputs();
  hoisted.inside = invariant_frontier(hoisted.body, runs);
  const Override merging(Access::data(outer_).building.interceptor, merging_);
  GraphCopier copier(hoisted.body, outer_, {.keep_names = false});
  for (std::size_t i = 0; i < plain.outside.size(); ++i) {
    const Var input = inputs[part.own.size() + i];
    copier.map(input, plain.outside[i]);
    if (!Access::data(input).is_invariant()) hoisted.inside.push_back(input);
  }
  hoisted.outside = copier.copy(hoisted.inside);
  return hoisted;
}

PlannedBodies BodyPlanner::plan(std::span<const BodyPart> parts, const Vars& shared, Runs runs) {
  std::vector<Hoisted> all;
  PlannedBodies planned;
  std::unordered_map<Var, std::size_t> positions;
  for (const BodyPart& part : parts) {
    for (const Var outside : all.emplace_back(lower_and_hoist(part, shared, runs)).outside) {
      if (positions.emplace(outside, planned.shared.size()).second)
        planned.shared.push_back(outside);
    }
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto& [graph, inside, outside] = all[i];
    Vars own = graph.inputs();
    own.resize(parts[i].own.size());
    Graph body = empty_like(graph);
    Access::data(body).planning.purpose = Access::data(graph).planning.purpose;
    {
      GraphCopier copier(graph, body, {.keep_names = false});
      for (const Var each : own) copier.map(each, add_body_input(body, each.type()));
      Vars inputs;
      for (const Var each : planned.shared) inputs.push_back(add_body_input(body, each.type()));
      for (std::size_t k = 0; k < inside.size(); ++k)
        copier.map(inside[k], inputs[positions.at(outside[k])]);
      body.set_outputs(copier.copy(graph.outputs()));
    }
    planned.bodies.push_back(std::make_shared<const Graph>(std::move(body)));
  }
  return planned;
}

}  // namespace pullback
// NOLINTEND(misc-no-recursion)
