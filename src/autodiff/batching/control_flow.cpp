// Branches and loops over examples that may each go their own way.
#include <algorithm>

#include "autodiff/batching/batcher.hpp"
#include "autodiff/batching/bodies.hpp"
#include "autodiff/batching/dependence.hpp"
#include "graph/op_names.hpp"
#include "ops/control/shared/backward_loop.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::batching {
namespace {

using Places = std::vector<Place>;

Flags flags_of(const Values& values) {
  Flags flags;
  for (const Mapped& each : values) flags.push_back(each.is_mapped());
  return flags;
}

// Where the examples are to be in the results of the node's body. A scan stacks all but its carry.
Places result_places(const Node& node, const Graph& body, const Values& inputs, const Dim& count) {
  const Flags flags = mapped_results(node, flags_of(inputs));
  Places places;
  for (std::size_t i = 0; i < flags.size(); ++i)
    places.push_back(flags[i] ? best_place(body.outputs()[i].shape(), count) : Place::none);
  return places;
}

// Moves the first of the values to these places, and returns their variables.
Vars settle(Values& values, std::span<const Place> places, const Dim& count) {
  const Vars variables = placed(std::span(values).first(places.size()), places, count);
  std::ranges::copy(at_places(variables, places), values.begin());
  return variables;
}

// A predicate as a list with one bool for each example.
Var verdicts(const Mapped& predicate, const Dim& count) {
  return reshape(placed(predicate, Place::first, count), {count});
}

Var select(Var is_chosen, const Mapped& chosen, Var other) {
  return where(ops::along_axis(is_chosen, chosen.axis(), chosen.value.rank()), chosen.value, other);
}

// Examples that sit a body out get the values of one that does not. So the body computes only what
// some example asks for: it cannot fail or run forever for the others, and their zero cotangents
// meet no NaN on the way to the values that all share. Some example must be active.
Values with_idle_replaced(Values values, Var is_active) {
  const Var active =
      max(where(is_active, range(is_active.graph(), is_active.dim(0)), 0), {.keepdims = true});
  for (Mapped& each : values) {
    if (!each.is_mapped()) continue;
    each.value = select(is_active, each, stop_gradient(gather(each.value, active, each.axis())));
  }
  return values;
}

bool only_passes_values_on(const Graph& body) {
  return std::ranges::all_of(body.nodes(), [](const Node& node) {
    return is_one_of(node, {op::full, op::identity, op::reshape, op::unsqueeze, op::broadcast_to});
  });
}

// The first two axes change places.
Var swapped(Var x) { return swap_axes(x, 0, 1); }

// A while loop of all examples. One that has ended keeps its state, so its condition goes on
// failing.
class MappedWhile {
 public:
  // The arguments are the state and the shared values.
  MappedWhile(const Node& node, Values arguments, std::size_t states, const Dim& count)
      : node_(node), count_(count), arguments_(std::move(arguments)) {
    const Flags flags = mapped_trip_results(node, flags_of(arguments_), states);
    for (const Var result : node.subgraph("body")->outputs())
      places.push_back(flags[places.size()] ? best_place(result.shape(), count) : Place::none);
    initial = settle(arguments_, std::span(places).first(states), count);
    ends_apart = mapped_results(*node.subgraph("condition"), flags_of(arguments_))[0];
  }

  Var goes_on(const Vars& state) const { return ends_apart ? any(test(state)) : test(state); }

  // Its outputs are the body's other results and then, if they end apart, who is still running.
  ScanResult trip(const Vars& state) const {
    const Values given = with_first(arguments_, state);
    const Var is_running = ends_apart ? test(state) : Var();
    const Values found =
        map_body(node_.graph(), *node_.subgraph("body"),
                 ends_apart ? with_idle_replaced(given, is_running) : given, count_);
    ScanResult next = ops::split_results(placed(found, places, count_), state.size());
    if (!ends_apart) return next;
    for (std::size_t i = 0; i < state.size(); ++i)
      next.carry[i] = select(is_running, {next.carry[i], places[i]}, state[i]);
    next.outputs.push_back(is_running);
    return next;
  }

  // Of the body's results.
  Places places;
  Vars initial;
  bool ends_apart;

 private:
  Var test(const Vars& state) const {
    const Mapped holds = map_body(node_.graph(), *node_.subgraph("condition"),
                                  with_first(arguments_, state), count_)[0];
    return ends_apart ? verdicts(holds, count_) : holds.value;
  }

  Node node_;
  Dim count_;
  Values arguments_;
};

}  // namespace

Values map_cond(const Node& node, const Values& inputs, const Dim& count) {
  Graph& graph = node.graph();
  const Graph& first = *node.subgraph("then_branch");
  const Graph& second = *node.subgraph("else_branch");
  const Places places = result_places(node, first, inputs, count);
  const Values arguments(inputs.begin() + 1, inputs.end());
  const auto call = [&](const Graph& branch, const Values& given) {
    return placed(map_body(graph, branch, given, count), places, count);
  };
  if (!inputs[0].is_mapped()) {
    return at_places(cond(
                         inputs[0].value, [&] { return call(first, arguments); },
                         [&] { return call(second, arguments); }),
                     places);
  }

  const auto zeros = [&] {
    Vars results;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Var output = node.output(i);
      results.push_back(
          full(graph, output.dtype(), with_examples(output.shape(), places[i], count), 0));
    }
    return results;
  };
  const auto call_for = [&](const Graph& branch, Var takes_it) {
    if (only_passes_values_on(branch)) return call(branch, arguments);
    return cond(
        any(takes_it), [&] { return call(branch, with_idle_replaced(arguments, takes_it)); },
        zeros);
  };
  const Var holds = verdicts(inputs[0], count);
  Values results = at_places(call_for(first, holds), places);
  const Vars others = call_for(second, logical_not(holds));
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i].value = select(holds, results[i], others[i]);
  return results;
}

// The steps stay the first axis of the sequences and the outputs, so the examples are the second
// or the last.
Values map_scan(const Node& node, const Values& inputs, const Dim& count) {
  const Graph& body = *node.subgraph("body");
  const auto carries = static_cast<std::size_t>(node.integer("carries"));
  const Places places = result_places(node, body, inputs, count);
  Values arguments = inputs;
  const Vars initial = settle(arguments, std::span(places).first(carries), count);
  Vars sequences;
  for (Mapped& each : std::span(arguments).subspan(carries, node.integer("sequences"))) {
    if (each.is_mapped()) {
      const Shape shape = each.example_shape();
      const Place place = best_place(ops::subshape(shape, 1, std::ssize(shape)), count);
      each = {placed(each, place, count), place};
    }
    sequences.push_back(each.place == Place::first ? swapped(each.value) : each.value);
  }
  const auto step = [&](const Vars& carry, const Vars& slices) {
    const Values given = with_first(arguments, ops::joined({carry, slices}));
    const Vars next = placed(map_body(node.graph(), body, given, count), places, count);
    const auto split = next.begin() + std::ssize(carry);
    return ScanResult{{next.begin(), split}, {split, next.end()}};
  };
  ScanOptions options = {.reverse = node.flag("reverse")};
  if (node.has("length")) options.length = node.dim("length");
  const ScanResult all = ops::replaying_scan(node.graph(), initial, sequences, step, options);
  Values results = at_places(ops::joined({all.carry, all.outputs}), places);
  for (Mapped& each : std::span(results).subspan(carries)) {
    if (each.place == Place::first) each.value = swapped(each.value);
  }
  return results;
}

Values map_while_loop(const Node& node, const Values& inputs, const Dim& count) {
  const MappedWhile loop(node, inputs, node.outputs().size(), count);
  const Vars last = while_loop(
      loop.initial, [&](const Vars& state) { return loop.goes_on(state); },
      [&](const Vars& state) { return loop.trip(state).carry; }, {ops::max_iterations_of(node)});
  return at_places(last, loop.places);
}

// On the way back, an example's carry waits for the last trip that it took.
Values map_while_loop_backward(const Node& node, const Values& inputs, const Dim& count) {
  const auto states = static_cast<std::size_t>(node.integer("states"));
  const std::span<const Mapped> first = std::span(inputs).subspan(states, node.outputs().size());
  const Values shared(inputs.begin() + std::ssize(first) + node.integer("states"), inputs.end());
  Values arguments(inputs.begin(), inputs.begin() + node.integer("states"));
  arguments.insert(arguments.end(), shared.begin(), shared.end());
  const MappedWhile loop(node, arguments, states, count);
  Places places;
  for (const Var result : node.outputs()) places.push_back(best_place(result.shape(), count));

  const auto back = [&](const Vars& carry, const Vars& left) {
    const std::span<const Place> left_at = std::span(loop.places).subspan(states);
    Values given = at_places(carry, places);
    for (const Values& more : {at_places(std::span(left).first(left_at.size()), left_at),
                               loop.ends_apart ? with_idle_replaced(shared, left.back()) : shared})
      given.insert(given.end(), more.begin(), more.end());
    Vars next =
        placed(map_body(node.graph(), *node.subgraph("backward"), given, count), places, count);
    for (std::size_t i = 0; loop.ends_apart && i < next.size(); ++i)
      next[i] = select(left.back(), {next[i], places[i]}, carry[i]);
    return next;
  };
  return at_places(ops::while_loop_backward({
                       .state = loop.initial,
                       .condition = [&](const Vars& state) { return loop.goes_on(state); },
                       .body = [&](const Vars& state) { return loop.trip(state); },
                       .carry = placed(first, places, count),
                       .backward = back,
                       .max_iterations = ops::max_iterations_of(node),
                       .is_linear = node.flag("linear"),
                   }),
                   places);
}

}  // namespace pullback::batching
