#include "ops/control/shared/control.hpp"

#include "core/philox.hpp"
#include "graph/random.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {

TripKeys::TripKeys(Graph& graph) : graph_(graph), key_(add_trip_key(graph)) {}

void TripKeys::carry(const Tracer& tracer, const Vars& results, Vars& arguments, Vars& next) {
  is_carried_ = tracer.reads(results, key_);
  if (!is_carried_) return;
  // Each level of nesting walks the seeds by a stride of its own, so nested loops do not meet.
  const auto depth = static_cast<std::uint64_t>(Access::data(graph_).building.open_traces);
  const std::uint64_t stride = philox(0, 0, depth).first | 1;
  arguments.push_back(key_);
  next.push_back(key_ + graph_.constant(Tensor::from<std::uint64_t>({2}, {stride, 0})));
}

Vars TripKeys::first() const { return is_carried_ ? Vars{key_for_new_draws(graph_)} : Vars(); }

Vars joined(std::initializer_list<std::span<const Var>> lists) {
  Vars all;
  for (const std::span<const Var> list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

ScanResult split_results(const Vars& all, std::size_t carries) {
  return {joined({std::span(all).first(carries)}), joined({std::span(all).subspan(carries)})};
}

Vars arguments_like(Tracer& tracer, std::span<const Var> variables) {
  Vars arguments;
  for (const Var variable : variables)
    arguments.push_back(tracer.argument(variable.dtype(), variable.shape()));
  return arguments;
}

Types types_of(std::span<const Var> variables) {
  Types types;
  for (const Var variable : variables) types.push_back(like(variable));
  return types;
}

std::size_t inputs_counted_by(const Node& op, std::string_view name, std::size_t available) {
  const std::int64_t count = op.integer(name);
  if (count < 0 || static_cast<std::size_t>(count) > available) {
    fail("{} = {}, but {} inputs are left for them.", name, count, available);
  }
  return static_cast<std::size_t>(count);
}

void require_same_state(const Types& results, std::span<const Var> state) {
  if (results.size() < state.size())
    fail("the body gives {} results for a state of {}.", results.size(), state.size());
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (results[i].dtype == state[i].dtype() && !differ(results[i].shape, state[i].shape()))
      continue;
    fail("the body turns variable {} of the state from {} into {}. It must keep its type.", i,
         state[i], results[i]);
  }
}

void fit_condition(const Inference& op, const Types& arguments) {
  const Types tests = fit_body(op, "condition", arguments);
  if (tests.size() != 1) fail("the condition gives {} results, not one.", tests.size());
  if (tests[0].dtype != boolean || differ(element_count(tests[0].shape), 1))
    fail("the condition must give one bool, not {}.", tests[0]);
  if (is_less(max_iterations_of(op).value_or(0), 0) == Truth::yes)
    fail("max_iterations = {} is negative.", op.dim("max_iterations"));
}

std::optional<Dim> max_iterations_of(const Node& op) {
  return op.has("max_iterations") ? std::optional(op.dim("max_iterations")) : std::nullopt;
}

Vars or_zeros(Gradients gradients, std::span<const Var> variables) {
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].exists()) gradients[i] = zeros_like(variables[i]);
  }
  return gradients;
}

std::vector<std::size_t> needed_inputs(const Backward& op, std::size_t begin, std::size_t end) {
  std::vector<std::size_t> positions;
  for (std::size_t i = begin; i < end; ++i) {
    if (op.needs(i)) positions.push_back(i);
  }
  return positions;
}

Vars pick(std::span<const Var> items, const std::vector<std::size_t>& positions) {
  Vars picked;
  for (const std::size_t position : positions) picked.push_back(items[position]);
  return picked;
}

Vars cotangents_of(const Backward& op) {
  Vars cotangents;
  for (std::size_t i = 0; i < op.outputs().size(); ++i) cotangents.push_back(op.grad(i));
  return cotangents;
}

Vars independent(std::span<const Var> values) {
  Vars copies;
  for (const Var value : values) copies.push_back(identity(value));
  return copies;
}

Kernel planned_with_bodies(Binding& /*op*/) { fail("only a plan can run a body."); }

Subgraph sample_body(const std::vector<Ints>& shapes,
                     const std::function<Vars(const Vars&)>& build) {
  Graph body;
  Vars inputs;
  for (const Ints& shape : shapes)
    inputs.push_back(body.input(fmt::format("in{}", inputs.size()), float64, to_shape(shape)));
  body.set_outputs(build(inputs));
  return std::make_shared<const Graph>(std::move(body));
}

}  // namespace pullback::ops
