// Cutting and joining graphs.

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/symbols.hpp"
#include "graph/transaction.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

void require_stand_in(Var original, Var replacement) {
  if (original.dtype() != replacement.dtype()) {
    fail("\"{}\" is {}, so \"{}\", which is {}, cannot take its place. Cast it first.",
         original.name(), original, replacement.name(), replacement);
  }
}

// Adds to the stream of each random node, in bodies too.
struct MoveStreams {
  std::int64_t offset;

  Attr operator()(const Node& node, const Attr& attr) const {
    if (const auto* body = std::get_if<Subgraph>(&attr.value())) {
      Graph copy = empty_like(**body);
      GraphCopier(**body, copy, {.attr = *this}).copy_model({});
      return std::make_shared<const Graph>(std::move(copy));
    }
    const bool is_stream = node.op().traits.random && &attr == &node.attr("stream");
    return is_stream ? Attr(node.integer("stream") + offset) : attr;
  }
};

}  // namespace

Graph replace_uses(const Graph& graph, Var from, Var to) try {
  require_member(graph, from);
  require_member(graph, to);
  require_stand_in(from, to);
  Graph result = empty_like(graph);
  GraphCopier copier(graph, result);
  std::vector<Var> first = graph.inputs();
  if (from != to) std::erase(first, from);
  // What `to` needs is copied before the switch, so it may be computed from `from`.
  first.push_back(to);
  const Var replacement = copier.copy(first).back();
  const Var kept = copier[from];
  copier.map(from, replacement);
  std::vector<Var> rest = graph.variables();
  std::erase(rest, from);
  copier.copy(rest);
  // The update of `from` stays its own; it does not pass to `to`.
  for (const Var each : graph.variables()) {
    if (const Var copy = each == from ? kept : copier[each]; copy.exists())
      Access::data(copy).update = copier[Access::data(each).update];
  }
  result.set_outputs(copier.copy(graph.outputs()));
  return result;
} catch (...) {
  rethrow_to_user();
}

Graph subgraph(const Graph& graph, const std::vector<Var>& inputs,
               const std::vector<Var>& outputs) try {
  Graph result = empty_like(graph);
  const auto refuse_input = [](Var leaf) {
    if (leaf.kind() == VarKind::input)
      fail("the outputs need \"{}\", which is not among the subgraph's inputs.", leaf.name());
    return Var();
  };
  GraphCopier copier(graph, result, {.leaf = refuse_input});
  for (const Var input : inputs) {
    require_member(graph, input);
    copier.map(input, result.input(input.name(), input.dtype(), input.shape()));
  }
  for (const Var output : outputs) require_member(graph, output);
  result.set_outputs(copier.copy_with_updates(outputs));
  return result;
} catch (...) {
  rethrow_to_user();
}

std::vector<Var> splice(Graph& target, const Graph& source, const std::vector<Var>& arguments) try {
  const std::vector<Var> inputs = source.inputs();
  if (inputs.size() != arguments.size())
    fail("the graph to splice has {} inputs, but is given {}.", inputs.size(), arguments.size());
  if (&Access::data(target) == &Access::data(source))
    fail("a graph cannot be spliced into itself. Splice a clone.");
  std::vector<ShapeMatch> matches;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require_member(target, arguments[i]);
    require_stand_in(inputs[i], arguments[i]);
    matches.push_back({inputs[i], arguments[i].shape()});
  }
  Transaction transaction(target);
  // Its random ops keep their own key, which a name scope sets apart from the target's. Streams are
  // moved past the target's, or two copies with one seed would draw alike.
  const MoveStreams moved{Access::data(target).next_stream};
  GraphCopier copier(source, target, {.bindings = match_shapes(matches), .attr = moved});
  for (std::size_t i = 0; i < inputs.size(); ++i) copier.map(inputs[i], arguments[i]);
  std::vector<Var> outputs = copier.copy_with_updates(source.outputs());
  transaction.commit();
  return outputs;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
