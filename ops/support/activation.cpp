#include "ops/support/activation.hpp"

#include <algorithm>
#include <iterator>

#include "ops/support/elementwise.hpp"
#include "ops/support/op.hpp"
#include "ops/support/permutation.hpp"

namespace pullback::ops {
namespace {

std::function<Samples(Sampler&)> with_own_samples(const OpDef& op, Samples (*common)(Sampler&)) {
  return [own = op.samples, common](Sampler& make) {
    Samples samples = common(make);
    if (own) std::ranges::move(own(make), std::back_inserter(samples));
    return samples;
  };
}

}  // namespace

OpDef activation(OpDef op, Var (*formula)(const Node&, Var)) {
  op.inputs = {{"x"}};
  op.domain = Domain::floating;
  op.expand = [formula](const Node& node) -> Results { return {formula(node, node.input())}; };
  op.samples = with_own_samples(op, [](Sampler& make) { return unary_samples(make, -4, 4); });
  if (op.loop) return elementwise(std::move(op));
  op.simplify = sink_permute;
  return op;
}

OpDef activation_gradient(OpDef op, Var (*slope)(const Node&, Var)) {
  op.domain = Domain::floating;
  op.expand = [slope](const Node& node) -> Results {
    return {node.input(0) * slope(node, node.input(1))};
  };
  op.samples = with_own_samples(op, [](Sampler& make) { return binary_samples(make); });
  return elementwise(std::move(op));
}

// exp sees no positive x: an overflow there would put NaN into the gradient.
Var exponential_unit(Var x, double alpha, double rate) {
  const Var positive = 0 < x;
  return where(positive, x, expm1(where(positive, 0, x) * rate) * alpha);
}

}  // namespace pullback::ops
