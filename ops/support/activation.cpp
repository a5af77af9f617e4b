#include "ops/support/activation.hpp"

#include <algorithm>
#include <iterator>

#include "ops/support/elementwise.hpp"
#include "ops/support/op.hpp"
#include "ops/support/permutation.hpp"

namespace pullback::ops {

OpDef activation(OpDef op, Var (*formula)(const Node&, Var)) {
  op.inputs = {{"x"}};
  op.domain = Domain::floating;
  op.expand = [formula](const Node& node) -> Results { return {formula(node, node.input())}; };
  op.simplify = sink_permute;
  op.samples = [own = std::move(op.samples)](Sampler& make) {
    Samples samples = unary_samples(make, -4, 4);
    if (own) std::ranges::move(own(make), std::back_inserter(samples));
    return samples;
  };
  return op;
}

// exp sees no positive x: an overflow there would put NaN into the gradient.
Var exponential_unit(Var x, double alpha, double rate) {
  const Var positive = 0 < x;
  return where(positive, x, expm1(where(positive, 0, x) * rate) * alpha);
}

}  // namespace pullback::ops
