#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

ListDiffResult list_diff(Var x, Var y) {
  const Results results = x.graph().apply("list_diff", {x, y});
  return {results[0], results[1]};
}

namespace ops::list_diff_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input(0), y = op.input(1);
  if (x.rank() != 1 || y.rank() != 1) fail("x is {} and y is {}, but both must be lists.", x, y);
  const Var sorted = sort(y);
  const Var is_absent = equal(searchsorted(sorted, x), searchsorted(sorted, x, SearchSide::right));
  const Var indices = compress(range(op.graph(), x.dim(0)), is_absent | is_nan(x));
  return {gather(x, indices), indices};
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({9}, -3, 3), make.integers({4}, -3, 3)}},
      {{make.floats({4}), make.floats({2})}},
      {{make.floats({3}), make.floats({0})}},
      {{make.floats({0}), make.floats({2})}},
      {{make.floats({2, 2}), make.floats({2})}, {}, "must be lists"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "list_diff",
      .summary = "The elements of x that equal none of y, in their order, and their indices.",
      .inputs = {{"x"}, {"y"}},
      .domain = Domain::numeric,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::list_diff_op
}  // namespace pullback
