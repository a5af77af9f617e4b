#include "io/onnx/import/inlined_size.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/limits.hpp"

// NOLINTBEGIN(misc-no-recursion): the depth is checked on the way down.
namespace pullback::onnx {
namespace {

struct InlinedSize {
  std::int64_t nodes = 0, nesting = 0;
};

class InlinedMeasure {
 public:
  explicit InlinedMeasure(const Import& import) : import_(import) {}

  InlinedSize of(const std::vector<NodeProto>& nodes, std::int64_t depth) {
    check_nesting(depth);
    InlinedSize size{.nodes = std::ssize(nodes)};
    const auto add = [&](const InlinedSize& inner) {
      size.nodes += inner.nodes;
      size.nesting = std::max(size.nesting, inner.nesting + 1);
      check_nodes(size.nodes);
      check_nesting(depth + size.nesting);
    };
    for (const NodeProto& node : nodes) {
      for_each_subgraph(node, [&](const GraphProto& graph) { add(of(graph.nodes, depth + 1)); });
      const auto called = import_.functions.find(qualified_name(node.domain, node.op_type));
      if (called != import_.functions.end()) add(of(*called->second, depth + 1));
    }
    return size;
  }

 private:
  InlinedSize of(const FunctionProto& function, std::int64_t depth) {
    const auto [known, is_new] = sizes_.try_emplace(&function);
    if (is_new) known->second = of(function.nodes, depth);
    if (!known->second) fail("the function {} calls itself.", function.name);
    return *known->second;
  }

  const Import& import_;
  /// None while a function is being measured.
  std::map<const FunctionProto*, std::optional<InlinedSize>> sizes_;
};

}  // namespace

void check_inlined_size(const std::vector<NodeProto>& nodes, const Import& import) {
  with_context([] { return "with its functions inlined"; },
               [&] { InlinedMeasure(import).of(nodes, 0); });
}

}  // namespace pullback::onnx
// NOLINTEND(misc-no-recursion)
