#include "autodiff/batching/chunks.hpp"

#include <algorithm>
#include <unordered_set>

#include "autodiff/batching/example_trace.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::batching {
namespace {

// Graphs are portable, so these are not this machine's.
constexpr std::int64_t cache_bytes = std::int64_t{1} << 20;
constexpr std::int64_t most_bytes = std::int64_t{32} << 20;
constexpr std::int64_t seeds_that_share_work = 64;

// What one seed takes. Its values live briefly, so one of each size stands for those alive at once.
class SeedCost {
 public:
  SeedCost(const ExampleTrace& trace, const Vars& results) : trace_(trace) {
    std::unordered_set<Var> mapped(trace.examples().begin(), trace.examples().end());
    for (const Node& node : ancestors(results, trace.floor())) {
      if (std::ranges::none_of(node.inputs(), [&](Var each) { return mapped.contains(each); }))
        continue;
      mapped.insert(node.outputs().begin(), node.outputs().end());
      add(node);
    }
  }

  // Where each chunk reads whole weights, or repeats a loop, more seeds are worth more than the
  // cache.
  Dim seeds_per_chunk() const {
    Dim bytes = 1;
    for (const Dim& size : sizes_) bytes = bytes + size;
    const Dim least = shares_work_ ? min(Dim(seeds_that_share_work), most_bytes / bytes) : 1;
    return max(max(cache_bytes / bytes, least), 1);
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): the limit on nesting bounds it.
  void add(const Node& node) {
    shares_work_ |= is_one_of(node, {op::matmul, op::linear, op::conv, op::conv_backward_input,
                                     op::solve, op::triangular_solve});
    for (const Var output : node.outputs()) {
      const Dim size = element_count(output.shape()) * size_of(output.dtype());
      if (is_known_before(size) && std::ranges::count(sizes_, size) == 0) sizes_.push_back(size);
    }
    for (const Attr& attr : Access::data(node).attrs) {
      const auto* body = std::get_if<Subgraph>(&attr.value());
      if (body == nullptr) continue;
      shares_work_ = true;
      for (const Node& inner : (*body)->nodes()) add(inner);
    }
  }

  // A symbol that the trace introduces is not there yet when the chunks are cut.
  bool is_known_before(const Dim& size) const {
    const GraphData& graph = Access::data(trace_.graph());
    return std::ranges::all_of(size.symbols(), [&](const std::string& name) {
      const auto found = graph.symbols.find(name);
      return found != graph.symbols.end() &&
             (found->second == detail::no_node ||
              Access::id(graph.nodes[found->second].outputs[0]) < trace_.floor());
    });
  }

  const ExampleTrace& trace_;
  Shape sizes_;
  bool shares_work_ = false;
};

Dim divided_up(const Dim& a, const Dim& b) { return (a + b - 1) / b; }

}  // namespace

Vars map_in_chunks(const Vars& seeds, const Function& derive) {
  ExampleTrace trace(seeds);
  Graph& graph = trace.graph();
  const Vars results = derive(trace.examples());
  const Dim count = trace.count();
  const Dim chunks = divided_up(count, SeedCost(trace, results).seeds_per_chunk());
  if (results.empty() || is_less(chunks, 2) == Truth::yes)
    return trace.finish(trace.map(results, trace.stacks(), count));

  // The chunks are of one length, and the last seed fills them up.
  const Dim length = max(divided_up(count, max(chunks, 1)), 1);
  const Var positions =
      reshape(minimum(range(graph, chunks * length), from_dim(graph, count - 1)), {chunks, length});
  Vars sequences;
  for (const Var stack : trace.stacks()) sequences.push_back(gather(stack, positions));
  const auto step = [&](const Vars& /*carry*/, const Vars& chunk) {
    return ScanResult{{}, trace.map(results, chunk, length)};
  };
  Vars stacks = ops::replaying_scan(graph, {}, sequences, step, {}).outputs;
  for (Var& stack : stacks) {
    const Shape example = ops::subshape(stack.shape(), 2, stack.rank());
    stack =
        narrow(reshape(stack, with_examples(example, Place::first, chunks * length)), 0, 0, count);
  }
  return trace.finish(stacks);
}

}  // namespace pullback::batching
