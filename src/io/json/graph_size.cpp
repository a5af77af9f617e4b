// A few lines of a graph file can stand for any amount of memory, so it is measured before it is
// read.
#include "core/memory.hpp"
#include "io/json/graph_entry.hpp"
#include "io/json/graph_json.hpp"
#include "io/json/json_data.hpp"
#include "io/size_tally.hpp"

namespace pullback::io {
namespace {

// What is missing or of the wrong kind is left to the reader, which has more to say about it.
class GraphMeasure {
 public:
  explicit GraphMeasure(const ListedTensors* weights) : weights_(weights) {}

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
    const auto tensor = wanted_tensor(stored, depth > 0);
    const bool is_loaded =
        weights_ != nullptr && tensor && (named_tensor(stored) || weights_->contains(*tensor));
    const auto dtype = stored.find("dtype", read_dtype);
    const auto shape = stored.find("shape", list_of(read_number<std::int64_t>));
    if (is_loaded || !dtype || !shape) return;
    const std::size_t bytes = dense_bytes(*dtype, *shape);
    with_context([] { return "the initialisers up to here"; }, [&] { initialized_.add(bytes); });
  }

  void add_node(const JsonObject& node, std::int64_t depth) {
    if (const Json* outputs = node.find("outputs")) check_nodes(nodes_ += std::ssize(*outputs));
    for_each_body(node, [&](const JsonObject& body) { add_graph(body, depth + 1); });
  }

  const ListedTensors* weights_;
  SizeTally initialized_;
  std::int64_t nodes_ = 0;
};

}  // namespace

void check_graph_size(const Json& document, const ListedTensors* weights) {
  GraphMeasure(weights).add_graph(JsonObject(document), 0);
}

}  // namespace pullback::io
