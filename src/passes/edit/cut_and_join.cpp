// Cutting and joining graphs.

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/random.hpp"
#include "graph/symbols.hpp"
#include "graph/transaction.hpp"
#include "pullback/ops/shape.hpp"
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

// Feeds do not tell the symbols of an extent such as `b*t`, so it becomes a symbol of its own.
class InputExtents {
 public:
  InputExtents(const Graph& graph, const std::vector<Var>& inputs) {
    std::vector<ShapeMatch> matches;
    for (const Var input : inputs) matches.push_back({input, input.shape()});
    const Bindings told = match_shapes(matches);
    const auto is_told = [&](const std::string& symbol) { return told.contains(symbol); };
    for (const Var input : inputs) {
      for (const Dim& dim : input.shape()) {
        if (std::ranges::all_of(dim.symbols(), is_told)) continue;
        std::string symbol = fmt::format("extent{}", symbols_.size());
        while (Access::data(graph).symbols.contains(symbol)) symbol += '_';
        symbols_.try_emplace(to_string(dim), symbol);
      }
    }
  }

  Shape operator()(Shape shape) const {
    for (Dim& dim : shape) {
      if (const auto own = symbols_.find(to_string(dim)); own != symbols_.end()) dim = own->second;
    }
    return shape;
  }
  Attr operator()(const Node& /*node*/, const Attr& attr) const {
    if (const auto* dim = std::get_if<Dim>(&attr.value())) return (*this)({*dim})[0];
    const auto* dims = std::get_if<Shape>(&attr.value());
    return dims != nullptr ? (*this)(*dims) : attr;
  }

 private:
  /// By the text of the extent that each stands for.
  Bindings symbols_;
};

// Frozen state whose update needs an input that is left out comes along without it, and says so if
// it is unfrozen.
void cut_off_updates(const Graph& graph, const std::vector<Var>& inputs,
                     const std::vector<Var>& outputs, GraphCopier& copier) {
  const auto is_given = [&](Var each) { return std::ranges::count(inputs, each) > 0; };
  const auto needed_by = [&](std::vector<Var> roots) {
    for (const Var update : kept_updates(graph, roots, is_given)) roots.push_back(update);
    return live_variables(graph, roots, is_given);
  };
  std::vector<Var> left_out = graph.inputs();
  const std::vector<bool> needed = needed_by(outputs);
  std::erase_if(left_out, [&](Var each) { return is_given(each) || !needed[Access::id(each)]; });
  if (left_out.empty()) return;
  std::vector<Var> roots = outputs;
  for (const Var state : updated_state(graph, outputs, is_given))
    roots.push_back(graph.update(state));
  const std::vector<bool> read = live_variables(graph, roots, is_given);
  for (const Var state : graph.variables()) {
    if (!is_frozen(state) || !read[Access::id(state)] || is_given(state)) continue;
    const std::vector<bool> for_update = needed_by({state});
    const auto missing = std::ranges::find_if(
        left_out, [&](Var each) { return bool(for_update[Access::id(each)]); });
    if (missing == left_out.end()) continue;
    Notes notes = notes_of(state);
    notes.untrainable =
        fmt::format("its update needs \"{}\", which subgraph left out. List that among the inputs.",
                    missing->name());
    set_notes(copier.copy({&state, 1})[0], std::move(notes));
  }
}

// The argument in that shape. What symbols leave open is checked when they are bound.
Var in_shape(Var argument, const Shape& shape, Var input) {
  const Override origin(Access::data(argument.graph()).building.origin,
                        Origin{Origin::Kind::spliced_input, input.name()});
  for (std::int64_t axis = 0; axis < argument.rank(); ++axis) {
    if (argument.dim(axis) != shape[axis])
      argument = split(argument, {.sizes = {shape[axis]}, .axis = axis})[0];
  }
  return argument;
}

// An output's name is the model's interface, so it passes to a replacement that has none.
void pass_name_on(const std::string& name, Var old, Var replacement) {
  if (old.exists()) {
    std::string spare = name;
    while (old.graph().find(spare).exists()) spare += "_old";
    set_name(old, spare);
  }
  set_name(replacement, name);
}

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
  const bool is_output = std::ranges::count(graph.outputs(), from) > 0;
  if (is_output && from.producer() && to.producer() && from != to && has_default_name(to))
    pass_name_on(from.name(), result.find(from.name()), replacement);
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
  for (const Var input : inputs) require_member(graph, input);
  const InputExtents extents(graph, inputs);
  GraphCopier copier(graph, result, {.leaf = refuse_input, .attr = extents});
  for (const Var input : inputs)
    copier.map(input, result.input(input.name(), input.dtype(), extents(input.shape())));
  for (const Var output : outputs) require_member(graph, output);
  cut_off_updates(graph, inputs, outputs, copier);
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
  // Its random ops draw by the target's key, in streams past the target's.
  const MoveStreams moved{Access::data(target).building.next_stream};
  const Bindings bindings = match_shapes(matches);
  GraphCopier copier(source, target, {.bindings = bindings, .attr = moved});
  for (std::size_t i = 0; i < inputs.size(); ++i)
    copier.map(inputs[i],
               in_shape(arguments[i], substitute(inputs[i].shape(), bindings), inputs[i]));
  for (const Var state : updated_state(source, source.outputs())) {
    if (state.name() == random_key_name) copier.map(state, key_for_new_draws(target));
  }
  std::vector<Var> outputs = copier.copy_with_updates(source.outputs());
  transaction.commit();
  return outputs;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
