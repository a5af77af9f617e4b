#include "graph/random.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/expansion.hpp"
#include "graph/format.hpp"
#include "graph/schema.hpp"

namespace pullback {
namespace {

bool is_switched_off(const detail::NodeData& node) {
  const std::vector<AttrSpec>& schema = node.op->attrs;
  const auto training = std::ranges::find(schema, "training", &AttrSpec::name);
  return training != schema.end() && node.attrs[training - schema.begin()] == Attr(false);
}

std::string trip_key_name(int depth) { return fmt::format("{}/trip{}", random_key_name, depth); }

}  // namespace

Var random_key(Graph& graph) {
  if (const Var key = graph.find(random_key_name); key.exists()) return key;
  GraphData& data = Access::data(graph);
  if (data.is_body) {
    fail("a body holds no state, so it has no random key of its own. Pass one in as an input.");
  }
  const Override unscoped(data.building.scope, "");
  // A trace that asks for the key makes it again when it closes.
  const Override untraced(data.building.open_traces, 0);
  const Var key = graph.state(random_key_name, Tensor::from<std::uint64_t>({2}, {data.seed, 0}));
  const Var step = graph.constant(Tensor::from<std::uint64_t>({2}, {0, 1}));
  graph.set_update(key, apply_op("add", {key, step}));
  return key;
}

Var add_trip_key(Graph& graph) {
  GraphData& data = Access::data(graph);
  const Var key = add_variable(
      data, {trip_key_name(data.building.open_traces), VarKind::input, {uint64, Shape{2}}});
  // Otherwise it would outlast the trace, as an input that the user had declared.
  Access::data(key).name_is_generated = true;
  return key;
}

Var key_for_new_draws(Graph& graph) {
  for (int depth = Access::data(graph).building.open_traces; depth > 0; --depth) {
    if (const Var key = graph.find(trip_key_name(depth)); key.exists()) return key;
  }
  return random_key(graph);
}

void complete_random_node(Graph& graph, detail::NodeData& node) {
  const OpDef& op = *node.op;
  Attr& stream = node.attrs[attr_index(op.attrs, "stream")];
  const bool draws = !is_switched_off(node);
  const bool lacks_key = node.inputs.size() < op.inputs.size();
  if (draws && (lacks_key || stream.is_absent()) && is_expanding(graph)) {
    fail(
        "in an expansion it must be given a key and a stream, or runs and gradients would not draw "
        "as they should. Give the op that expands traits.random, and pass on its key and stream.");
  }
  if (stream.is_absent()) stream = Access::data(graph).building.next_stream;
  if (draws && lacks_key) {
    while (node.inputs.size() + 1 < op.inputs.size()) node.inputs.push_back({});
    node.inputs.push_back(key_for_new_draws(graph));
  }
}

void reserve_streams(GraphData& graph, const OpDef& op, std::span<const Attr> attrs) {
  for (const Attr& attr : attrs) {
    if (const auto* body = std::get_if<Subgraph>(&attr.value()); body != nullptr && *body) {
      graph.building.next_stream =
          std::max(graph.building.next_stream, Access::data(**body).building.next_stream);
    }
  }
  if (!op.traits.random) return;
  const auto* stream = std::get_if<std::int64_t>(&attrs[attr_index(op.attrs, "stream")].value());
  if (stream == nullptr) return;
  constexpr std::int64_t last = std::numeric_limits<std::int64_t>::max() - 1;
  if (*stream > last) fail("{}: stream must be at most {}, but is {}.", op.name, last, *stream);
  graph.building.next_stream = std::max(graph.building.next_stream, *stream + 1);
}

}  // namespace pullback
