#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var shape_of(Var x) { return apply_op("shape_of", {x}); }

namespace ops::shape_of_op {
namespace {

Results expand(const Node& op) { return {from_dims(op.graph(), op.input().shape())}; }

}  // namespace

OpDef define() {
  return {
      .name = "shape_of",
      .summary = "The extents of x, as int64.",
      .inputs = {{"x"}},
      .traits = {.halves = true},
      .no_gradient = "it does not read the elements",
      .expand = expand,
      .simplify = expand,
      .samples = [](Sampler& make) { return unary_samples(make); },
  };
}

}  // namespace ops::shape_of_op
}  // namespace pullback
