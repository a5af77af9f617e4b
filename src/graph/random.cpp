#include "graph/random.hpp"

#include <algorithm>

#include "graph/format.hpp"
#include "graph/schema.hpp"

namespace pullback {
namespace {

bool is_switched_off(const detail::NodeData& node) {
  const std::vector<AttrSpec>& schema = node.op->attrs;
  const auto training = std::ranges::find(schema, "training", &AttrSpec::name);
  return training != schema.end() && node.attrs[training - schema.begin()] == Attr(false);
}

}  // namespace

Var random_key(Graph& graph) {
  if (const Var key = graph.find(random_key_name); key.exists()) return key;
  GraphData& data = Access::data(graph);
  if (data.is_body) {
    fail("a body holds no state, so it has no random key of its own. Pass one in as an input.");
  }
  const Override unscoped(data.scope, "");
  // A trace that asks for the key makes it again when it closes.
  const Override untraced(data.open_traces, 0);
  const Var key = graph.state(random_key_name, Tensor::from<std::uint64_t>({2}, {data.seed, 0}));
  const Var step = graph.constant(Tensor::from<std::uint64_t>({2}, {0, 1}));
  graph.set_update(key, apply_op("add", {key, step}));
  return key;
}

void complete_random_node(Graph& graph, detail::NodeData& node) {
  const OpDef& op = *node.op;
  Attr& stream = node.attrs[attr_index(op.attrs, "stream")];
  if (stream.is_absent()) stream = Access::data(graph).next_stream;
  if (node.inputs.size() < op.inputs.size()) {
    if (is_switched_off(node)) return;
    node.inputs.resize(op.inputs.size());
    node.inputs.back() = random_key(graph);
  }
}

void reserve_streams(GraphData& graph, const OpDef& op, std::span<const Attr> attrs) {
  for (const Attr& attr : attrs) {
    if (const auto* body = std::get_if<Subgraph>(&attr.value()); body != nullptr && *body) {
      graph.next_stream = std::max(graph.next_stream, Access::data(**body).next_stream);
    }
  }
  if (!op.traits.random) return;
  const auto* stream = std::get_if<std::int64_t>(&attrs[attr_index(op.attrs, "stream")].value());
  if (stream == nullptr) return;
  constexpr std::int64_t last = std::numeric_limits<std::int64_t>::max() - 1;
  if (*stream > last) fail("{}: stream must be at most {}, but is {}.", op.name, last, *stream);
  graph.next_stream = std::max(graph.next_stream, *stream + 1);
}

}  // namespace pullback
