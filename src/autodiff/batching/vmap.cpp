#include "autodiff/batching/example_trace.hpp"
#include "core/fail.hpp"
#include "core/philox.hpp"
#include "graph/random.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback {
namespace {

// The key from outside the trace, with another seed for each example. As in loops, each level of
// nesting walks the seeds by a stride of its own.
Var example_keys(Graph& graph, const Dim& count) {
  int& depth = Access::data(graph).building.open_traces;
  const std::uint64_t stride = philox(0, 1, static_cast<std::uint64_t>(depth)).first | 1;
  const Override outside(depth, depth - 1);
  const Var key = key_for_new_draws(graph);
  const Var positions = unsqueeze(range(graph, count, {.dtype = uint64}), 1);
  return key + positions * graph.constant(Tensor::from<std::uint64_t>({2}, {stride, 0}));
}

}  // namespace

Vars vmap(const Vars& xs, const Function& f) {
  const auto place = [] { return "vmap"; };
  std::optional<batching::ExampleTrace> trace;
  with_context(place, [&] { trace.emplace(xs); });
  const Var key = add_trip_key(trace->graph());
  const Vars results = f(trace->examples());
  return with_context(place, [&] {
    for (const Var result : results) {
      if (!result.exists()) fail("the function gives none as one of its results.");
    }
    if (trace->reads(results, key)) trace->add(example_keys(trace->graph(), trace->count()), key);
    return trace->finish(trace->map(results, trace->stacks(), trace->count()));
  });
}

}  // namespace pullback
