#include "ops/kit/op.hpp"

namespace pullback {

Var logical_not(Var x) { return apply_op("logical_not", {x}); }

namespace ops::logical_not_op {
namespace {

Results expand(const Node& op) {
  return {equal(op.input(), op.graph().constant(Tensor::scalar(false)))};
}

Samples samples(Sampler& make) {
  return {{{make.bools({3, 7})}},
          {{make.bools({})}},
          {{make.bools({0})}},
          {{make.floats({2})}, {}, "must be bool"}};
}

}  // namespace

OpDef define() {
  return {
      .name = "logical_not",
      .summary = "Whether x is false.",
      .inputs = {{"x"}},
      .domain = Domain::logical,
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::logical_not_op
}  // namespace pullback
