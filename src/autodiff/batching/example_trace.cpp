#include "autodiff/batching/example_trace.hpp"

#include <unordered_set>

#include "autodiff/batching/batcher.hpp"
#include "graph/build.hpp"
#include "ops/kit/op.hpp"

namespace pullback::batching {
namespace {

Graph& graph_of(const Vars& xs) {
  if (xs.empty()) fail("it needs at least one x, whose first axis holds the examples.");
  return xs.front().graph();
}

// A number, if any x has one.
Dim example_count(const Vars& xs) {
  Var counted = xs.front();
  for (std::size_t i = 0; i < xs.size(); ++i) {
    require_member(counted.graph(), xs[i]);
    if (xs[i].rank() == 0) {
      fail("x {} is {}, which has no axis to map over. To share it, use it inside the function.", i,
           xs[i]);
    }
    if (ops::differ(xs[i].dim(0), counted.dim(0))) {
      fail("{} has {} examples along its first axis, but x {}, {}, has {}.", counted,
           counted.dim(0), i, xs[i], xs[i].dim(0));
    }
    if (xs[i].dim(0).is_constant()) counted = xs[i];
  }
  return counted.dim(0);
}

}  // namespace

// The sweep looks behind the variables that it is given, and a derivative by an x must not be led
// past it. So it gets views of its own, which also check the extents that are symbols.
ExampleTrace::ExampleTrace(const Vars& xs)
    : graph_(graph_of(xs)),
      count_(example_count(xs)),
      floor_(next_id(graph_)),
      transaction_(graph_),
      tracer_(graph_) {
  for (const Var x : xs) {
    add(reshape(x, ops::with_extent(x.shape(), 0, count_)),
        tracer_.argument(x.dtype(), ops::subshape(x.shape(), 1, x.rank())));
  }
}

void ExampleTrace::add(Var stack, Var example) {
  stacks_.push_back(stack);
  examples_.push_back(example);
}

Vars ExampleTrace::map(const Vars& results, const Vars& given, const Dim& count) const {
  for (const Var result : results) require_member(graph_, result);
  Batcher batcher(graph_, count);
  for (std::size_t i = 0; i < given.size(); ++i)
    batcher.give(examples_[i], {given[i], Place::first});
  return stacked(batcher.map(results, floor_), count);
}

Vars ExampleTrace::finish(const Vars& results) {
  for (const Var example : examples_) {
    if (!reads(results, example)) continue;
    fail("an op's vmap rule has built on a mapped `input`. Use `examples`, or pass it to `map`.");
  }
  const Closure closure = tracer_.close({{{}, results}});
  Vars built = inline_body(graph_, *closure.bodies[0], closure.captures);
  // Each result is a variable of its own, which the caller may name.
  std::unordered_set<Var> taken;
  for (Var& result : built) {
    if (!taken.insert(result).second) result = identity(result);
  }
  transaction_.commit();
  return built;
}

}  // namespace pullback::batching
