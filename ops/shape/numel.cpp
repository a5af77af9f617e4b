#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var numel(Var x) { return apply_op("numel", {x}); }

namespace ops::numel_op {
namespace {

Results expand(const Node& op) { return {from_dim(op.graph(), element_count(op.input().shape()))}; }

}  // namespace

OpDef define() {
  return {
      .name = "numel",
      .summary = "The number of elements of x, as an int64 scalar.",
      .inputs = {{"x"}},
      .traits = {.halves = true},
      .no_gradient = "it does not read the elements",
      .expand = expand,
      .simplify = expand,
      .samples = [](Sampler& make) { return unary_samples(make); },
  };
}

}  // namespace ops::numel_op
}  // namespace pullback
