#include "graph/body.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/random.hpp"
#include "graph/symbols.hpp"

namespace pullback {
namespace {

Var add_argument(Graph& graph, DType dtype, const Shape& shape) {
  return add_variable(Access::data(graph), {.kind = VarKind::input, .type = {dtype, shape}},
                      "argument");
}

bool is_literal_constant(Var variable) {
  return is_fixed(variable) && Access::data(variable).name_is_generated;
}

// A body gets a copy of these, since its shapes follow from their values. It takes other outer
// constants as inputs, so that they can have gradients and be unfrozen.
std::unordered_set<Var> constant_settings(GraphData& graph, const Transaction& trace) {
  std::unordered_set<Var> settings;
  for (std::size_t id = graph.nodes.size(); id-- > 0;) {
    const detail::NodeData& node = graph.nodes[id];
    if (node.outputs.empty() || !trace.is_new(node.outputs[0])) break;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Var input = node.inputs[i];
      if (input.exists() && is_fixed(input) && input_spec(*node.op, i).role == Role::setting)
        settings.insert(input);
    }
  }
  return settings;
}

// Extents that were computed outside are spelled out again inside, where shapes can still use them.
Var from_contents(Graph& body, const Type& type) {
  const Var list = body.apply("from_dims", {}, {{"dims", *type.contents}})[0];
  return apply_op("cast", {apply_op("reshape", {list}, {{"shape", type.shape}})},
                  {{"dtype", type.dtype}});
}

// A copy of `body` in `target`, on arguments whose shapes bind the body's symbols.
Results copy_body(Graph& target, const Graph& body, std::span<const Var> arguments,
                  bool keep_names) {
  const std::vector<Var> inputs = body.inputs();
  std::vector<ShapeMatch> matches;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].shape() != arguments[i].shape())
      matches.push_back({inputs[i], arguments[i].shape()});
  }
  GraphCopier copier(body, target, {.bindings = match_shapes(matches), .keep_names = keep_names});
  for (std::size_t i = 0; i < inputs.size(); ++i) copier.map(inputs[i], arguments[i]);
  return copier.copy(body.outputs());
}

}  // namespace

Tracer::Tracer(Graph& graph) : graph_(graph), transaction_(std::in_place, graph) {
  GraphData& data = Access::data(graph);
  plain_.emplace(data.building.interceptor, nullptr);
  depth_.emplace(data.building.open_traces, data.building.open_traces + 1);
}

Var Tracer::argument(DType dtype, const Shape& shape) { return add_argument(graph_, dtype, shape); }

bool Tracer::reads(std::span<const Var> results, Var variable) const {
  const auto is_outer = [&](Var each) { return !transaction_->is_new(each); };
  return std::ranges::count(needed_variables(graph_, results, is_outer), variable) > 0;
}

Closure Tracer::close(const std::vector<Routine>& routines) {
  GraphData& data = Access::data(graph_);
  std::vector<Var> roots, all_arguments;
  for (const auto& [arguments, results] : routines) {
    all_arguments.insert(all_arguments.end(), arguments.begin(), arguments.end());
    roots.insert(roots.end(), results.begin(), results.end());
  }
  for (const Var root : roots) require_member(graph_, root);
  const auto is_argument = [&](Var each) { return std::ranges::count(all_arguments, each) > 0; };
  const auto is_outer = [&](Var each) {
    return !transaction_->is_new(each) || (!each.producer() && !is_literal_constant(each));
  };

  const std::unordered_set<Var> settings = constant_settings(data, *transaction_);
  for (const Var setting : settings) {
    if (!is_floating(setting.dtype()) || has_default_name(setting)) continue;
    Notes notes = notes_of(setting);
    notes.untrainable = "a body has taken its shapes from it. Make it a parameter before that.";
    set_notes(setting, std::move(notes));
  }
  std::vector<Var> captures, respelled;
  std::vector<detail::VarData> declared;
  for (const Var variable : transaction_->new_variables()) {
    if (is_outer(variable) && !Access::data(variable).name_is_generated &&
        (variable.kind() != VarKind::input || !is_argument(variable)))
      declared.push_back(Access::data(variable));
  }
  for (const Var variable : needed_variables(graph_, roots, is_outer)) {
    if (!is_outer(variable) || is_argument(variable) || settings.contains(variable)) continue;
    (variable.type().contents ? respelled : captures).push_back(variable);
  }

  Closure closure;
  for (const Routine& routine : routines) {
    Graph body;
    Access::data(body).is_body = true;
    {
      GraphCopier copier(graph_, body, {.keep_names = false});
      for (const std::vector<Var>* inputs : {&routine.arguments, &std::as_const(captures)}) {
        for (const Var input : *inputs)
          copier.map(input, add_argument(body, input.dtype(), input.shape()));
      }
      for (const Var outer : respelled) copier.map(outer, from_contents(body, outer.type()));
      body.set_outputs(copier.copy(routine.results));
    }
    closure.bodies.push_back(std::make_shared<const Graph>(std::move(body)));
  }

  std::vector<std::string> captured_names;
  for (const Var capture : captures) captured_names.push_back(capture.name());
  for (const detail::VarData& variable : declared) {
    if (variable.update.exists() && variable.name != random_key_name)
      refuse_update_in_body(variable.name);
  }
  transaction_.reset();
  plain_.reset();
  depth_.reset();
  for (detail::VarData& variable : declared) {
    variable.name == random_key_name ? random_key(graph_) : add_variable(data, std::move(variable));
  }
  for (const std::string& name : captured_names) closure.captures.push_back(graph_[name]);
  return closure;
}

Results inline_body(Graph& graph, const Graph& body, std::span<const Var> arguments) {
  return copy_body(graph, body, arguments, false);
}

Types fit_body(const Inference& op, std::string_view attr, const Types& arguments) {
  return with_context(
      [&] { return attr; },
      [&] {
        const Graph& body = *op.subgraph(attr);
        for (const Var stored : body.variables()) {
          if (stored.kind() != VarKind::parameter && stored.kind() != VarKind::state) continue;
          fail("a body cannot hold the {} \"{}\". Pass it in as an input.", stored.kind(),
               stored.name());
        }
        const std::vector<Var> inputs = body.inputs();
        if (inputs.size() != arguments.size())
          fail("it has {} inputs, but is given {}.", inputs.size(), arguments.size());
        for (std::size_t i = 0; i < inputs.size(); ++i) {
          if (inputs[i].dtype() == arguments[i].dtype) continue;
          fail("the input \"{}\" is {}, but it is given {}.", inputs[i].name(), inputs[i],
               arguments[i]);
        }
        if (!std::ranges::equal(inputs, arguments, {}, &Var::shape, &Type::shape) ||
            !Access::data(body).is_body) {
          Graph fitted;
          Access::data(fitted).is_body = true;
          std::vector<Var> exact;
          for (std::size_t i = 0; i < inputs.size(); ++i) {
            exact.push_back(fitted.input(inputs[i].name(), arguments[i].dtype, arguments[i].shape));
          }
          fitted.set_outputs(copy_body(fitted, body, exact, true));
          op.set_attr(attr, std::make_shared<const Graph>(std::move(fitted)));
        }

        const Graph& stored = *op.subgraph(attr);
        Types results;
        for (const Var output : stored.outputs()) {
          for (const Dim& extent : output.shape()) {
            if (!is_computed(stored, extent)) continue;
            fail(
                "the shape of its result {} depends on a value. Reshape or pad it to a known "
                "shape.",
                output);
          }
          results.push_back({output.dtype(), output.shape()});
        }
        return results;
      });
}

}  // namespace pullback
