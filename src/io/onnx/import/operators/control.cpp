// If, Loop and Scan.
#include "ops/control/shared/control.hpp"

#include <algorithm>
#include <limits>

#include "graph/body.hpp"
#include "graph/random.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx {
namespace {

Vars vars_between(const Vars& all, std::size_t begin, std::size_t end) {
  if (begin > end || end > all.size()) fail("it has too few inputs, or its body too few outputs.");
  return {all.begin() + static_cast<std::ptrdiff_t>(begin),
          all.begin() + static_cast<std::ptrdiff_t>(end)};
}

// The results of a body must have shapes that do not depend on what it computes. Where they seem
// to, as for a slice at the trip's number, the carried value or the declaration tells the shape,
// and the run fails if that does not hold.
Vars add_body(Call& call, std::string_view name, const Vars& arguments = {},
              const Vars& carried = {}) {
  const GraphData& data = Access::data(call.graph());
  const std::size_t outer_nodes = data.nodes.size();
  const auto is_computed = [&](const std::string& symbol) {
    const std::uint32_t node = data.symbols.at(symbol);
    return node != detail::no_node && node >= outer_nodes;
  };
  Vars results = call.add_subgraph(name, arguments);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::vector<Dimension> declared =
        call.subgraph(name).outputs[i].shape.value_or(std::vector<Dimension>());
    Shape shape = results[i].shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (std::ranges::none_of(shape[axis].symbols(), is_computed)) continue;
      if (i < carried.size() && carried[i].rank() == results[i].rank()) {
        shape[axis] = carried[i].shape()[axis];
      } else if (declared.size() == shape.size() &&
                 std::holds_alternative<std::int64_t>(declared[axis])) {
        shape[axis] = std::get<std::int64_t>(declared[axis]);
      }
    }
    if (shape != results[i].shape()) results[i] = reshape(results[i], shape);
  }
  return results;
}

// A condition that is known picks its branch now, so the two need not agree in their shapes.
Results convert_if(Call& call) {
  // Both must be there, and count as read.
  call.subgraph("then_branch");
  call.subgraph("else_branch");
  if (const std::optional<double> holds = known_number(call.input())) {
    return call.add_subgraph(*holds != 0 ? "then_branch" : "else_branch");
  }
  return cond(
      call.input(), [&] { return add_body(call, "then_branch"); },
      [&] { return add_body(call, "else_branch"); });
}

// The body of a Loop, converted once. Its state is the trip's number, the condition and the carried
// values.
class LoopBody {
 public:
  LoopBody(Call& call, const Vars& state) : graph_(call.graph()), state_size_(state.size()) {
    Tracer tracer(graph_);
    Vars arguments = ops::arguments_like(tracer, state);
    const Var key = add_trip_key(graph_);
    Vars given = arguments;
    const std::vector<ValueInfo>& declared = call.subgraph("body").inputs;
    for (std::size_t i = 0; i < std::min<std::size_t>(2, declared.size()); ++i) {
      if (declared[i].shape && declared[i].shape->size() == 1) given[i] = reshape(given[i], {1});
    }
    Vars results = add_body(call, "body", given, vars_between(state, 1, state.size()));
    vars_between(results, 0, state.size() - 1);  // Throws if there are too few.
    may_stop_ = results[0] != given[1] && results[0].type().contents != Shape{1};
    results[0] = as_scalar(results[0]);
    results.insert(results.begin(), arguments[0] + 1);
    is_random_ = tracer.reads(results, key);
    if (is_random_) arguments.push_back(key);
    closure_ = tracer.close({{arguments, results}});
  }

  /// Whether a condition that holds may come to fail.
  bool may_stop() const { return may_stop_; }
  bool is_random() const { return is_random_; }
  bool has_outputs() const { return closure_.bodies[0]->outputs().size() > state_size_; }

  ScanResult step(const Vars& state) const {
    const Vars key = is_random_ ? Vars{key_for_new_draws(graph_)} : Vars();
    const Vars results =
        inline_body(graph_, *closure_.bodies[0], ops::joined({state, key, closure_.captures}));
    return {vars_between(results, 0, state_size_),
            vars_between(results, state_size_, results.size())};
  }

 private:
  Graph& graph_;
  std::size_t state_size_;
  Closure closure_;
  bool may_stop_ = false, is_random_ = false;
};

// A loop whose trips can be counted beforehand is a scan, and any other a while loop. To stack its
// outputs, such a loop runs twice: once to count, and then as a scan.
Results convert_loop(Call& call) {
  Graph& graph = call.graph();
  const Var given_limit = call.optional_input(0);
  const Var condition = call.optional_input(1);
  if (!given_limit.exists() && !condition.exists())
    fail("it has neither a trip count nor a condition, so it would never end.");
  const Var limit = given_limit.exists() ? maximum(as_scalar(given_limit), 0) : Var();
  const Vars start = {from_dim(graph, 0), condition.exists()
                                              ? as_scalar(condition)
                                              : graph.constant(Tensor::scalar(true))};
  const Vars state = ops::joined({start, call.inputs(2)});
  const LoopBody body(call, state);

  Var trips = limit.exists() ? where(start[1], limit, 0) : Var();
  if (!limit.exists() || (condition.exists() && body.may_stop())) {
    // Exporters write the largest integer for a loop without a bound.
    const bool is_bounded = limit.exists() && known_number(limit).value_or(0) <
                                                  std::numeric_limits<std::int32_t>::max();
    const auto goes_on = [&](const Vars& now) {
      return limit.exists() ? now[1] & (now[0] < limit) : now[1];
    };
    const Vars last =
        while_loop(state, goes_on, [&](const Vars& now) { return body.step(now).carry; },
                   {is_bounded ? std::optional(to_extent(limit)) : std::nullopt});
    if (!body.has_outputs()) return vars_between(last, 2, last.size());
    if (body.is_random())
      fail("a loop that draws random numbers and may stop early cannot have scan outputs.");
    trips = last[0];
  }
  const ScanResult all = scan(
      state, {}, [&](const Vars& now, const Vars&) { return body.step(now); }, {to_extent(trips)});
  return ops::joined({std::span(all.carry).subspan(2), all.outputs});
}

// A list with one entry for each of `count` sequences, by default 0.
Ints per_sequence(Call& call, std::string_view name, std::size_t count) {
  Ints list = call.integers(name, Ints(count));
  if (list.size() != count) fail("{} has {} entries for {} sequences.", name, list.size(), count);
  return list;
}

Results scan_sequences(Call& call, const Vars& inputs) {
  const std::size_t count = call.integer("num_scan_inputs");
  const Vars carry = vars_between(inputs, 0, inputs.size() - count);
  Vars sequences = vars_between(inputs, carry.size(), inputs.size());
  const Ints axes = per_sequence(call, "scan_input_axes", count);
  const Ints backwards =
      per_sequence(call, call.opset() < 9 ? "directions" : "scan_input_directions", count);
  for (std::size_t i = 0; i < count; ++i) {
    if (axes[i] != 0) sequences[i] = move_axes(sequences[i], axes[i], 0);
    if (backwards[i] != 0) sequences[i] = reverse(sequences[i], 0);
  }
  auto [last, outputs] = scan(carry, sequences, [&](const Vars& state, const Vars& slices) {
    const Vars results = add_body(call, "body", ops::joined({state, slices}), state);
    return ScanResult{vars_between(results, 0, state.size()),
                      vars_between(results, state.size(), results.size())};
  });
  const Ints output_axes = per_sequence(call, "scan_output_axes", outputs.size());
  const Ints prepended = per_sequence(call, "scan_output_directions", outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (prepended[i] != 0) outputs[i] = reverse(outputs[i], 0);
    if (output_axes[i] != 0) outputs[i] = move_axes(outputs[i], 0, output_axes[i]);
  }
  return ops::joined({last, outputs});
}

// In opset 8 all inputs and outputs have a batch as their first axis.
Results convert_scan(Call& call) {
  if (call.opset() >= 9) return scan_sequences(call, call.inputs());
  const auto example = [&](const Vars& /*carry*/, const Vars& inputs) {
    return ScanResult{{}, scan_sequences(call, inputs)};
  };
  return scan({}, call.inputs(1), example).outputs;
}

}  // namespace

Converters control_converters() {
  return {
      {"If", convert_if},
      {"Loop", convert_loop},
      {"Scan", convert_scan},
  };
}

}  // namespace pullback::onnx
