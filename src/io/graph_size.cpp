// A few lines of a graph file can stand for any amount of memory, so it is measured before it is
// read.
#include "core/memory.hpp"
#include "io/graph_entry.hpp"
#include "io/graph_json.hpp"
#include "io/json_data.hpp"
#include "io/size_tally.hpp"

namespace pullback::io {
namespace {

// What is missing or of the wrong kind is left to the reader, which has more to say about it.
class GraphMeasure {
 public:
  explicit GraphMeasure(const NamedTensors* weights) : weights_(weights) {}

  void add_graph(const JsonObject& graph, std::int64_t depth) {
    check_nesting(depth);
    for (const char* section : stored_sections) {
      for_each_entry(graph, section, [&](auto&&, auto& stored) { add_stored(stored, depth); });
    }
    for_each_entry(graph, "nodes", [&](auto&&, auto& node) { add_node(node, depth); });
  }

 private:
  void add_stored(const JsonObject& stored, std::int64_t depth) {
    if (stored.find("init") == nullptr) return;
    const auto name = stored.find("name", read_text);
    const bool is_loaded =
        weights_ != nullptr &&
        (stored.find("tensor") != nullptr || (depth == 0 && name && weights_->contains(*name)));
    const auto dtype = stored.find("dtype", read_dtype);
    const auto shape = stored.find("shape", list_of(read_number<std::int64_t>));
    if (is_loaded || !dtype || !shape) return;
    const std::size_t bytes = dense_bytes(*dtype, *shape);
    with_context([] { return "the initialisers up to here"; }, [&] { initialized_.add(bytes); });
  }

  void add_node(const JsonObject& node, std::int64_t depth) {
    if (const Json* outputs = node.find("outputs")) check_nodes(nodes_ += std::ssize(*outputs));
    const Json* attrs = node.find("attrs");
    if (attrs == nullptr || !attrs->is_object()) return;
    const JsonObject object(*attrs);
    for (const auto& [name, value] : object.members()) {
      if (!value.is_object()) continue;
      object.get(name, [&](const Json& body) { add_graph(JsonObject(body), depth + 1); });
    }
  }

  const NamedTensors* weights_;
  SizeTally initialized_;
  std::int64_t nodes_ = 0;
};

}  // namespace

void check_graph_size(const Json& document, const NamedTensors* weights) {
  GraphMeasure(weights).add_graph(JsonObject(document), 0);
}

}  // namespace pullback::io
