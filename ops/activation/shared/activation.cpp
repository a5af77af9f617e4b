#include "ops/activation/shared/activation.hpp"

#include <algorithm>
#include <iterator>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"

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
  op.traits.elementwise = true;
  return op;
}

OpDef activation_gradient(OpDef op, Var (*slope)(const Node&, Var)) {
  op.domain = Domain::floating;
  op.expand = [slope](const Node& node) -> Results {
    return {node.input(0) * slope(node, node.input(1))};
  };
  op.samples = with_own_samples(op, [](Sampler& make) { return binary_samples(make); });
  // Many cotangents at one point, as in a Jacobian, share its slope.
  op.simplify = [](const Rewrite& node) -> Results {
    const Var at = node.input(1);
    const Dim count = element_count(node.output().shape());
    if (is_half(at.dtype()) || is_less(element_count(at.shape()), count) != Truth::yes) return {};
    return {node.input(0) * reapply(node, {1, at})[0]};
  };
  return elementwise(std::move(op));
}

OpDef saturating_gradient(OpDef op, const Saturation& saturation) {
  op.inputs = {{"dy"}, {"at"}};
  op.attrs = {{"from_input", AttrType::flag, false}};
  op.loop = [saturation](const Node& node) {
    return kernels::activation_loops(node.input().dtype()).*saturation.loop;
  };
  op.samples = [](Sampler& make) -> Samples {
    return {{{make.floats({9}), make.floats({9}, -4, 4)}, {{"from_input", true}}},
            {{make.floats({}), make.floats({3})}, {{"from_input", true}}}};
  };
  op = activation_gradient(std::move(op), nullptr);
  op.expand = [saturation](const Node& node) -> Results {
    const auto slope =
        node.flag("from_input") ? saturation.slope_at_input : saturation.slope_at_result;
    return {node.input(0) * slope(node.input(1))};
  };
  op.lower = [](const Node& node) {
    return node.flag("from_input") ? Results() : node.op().expand(node);
  };
  op.vjp = [saturation](const Backward& node) -> Gradients {
    if (!node.flag("from_input")) return node.differentiate_expansion();
    return {reapply(node, {node.grad(), node.input(1)})[0],
            node.grad() * node.output() * saturation.bend(node.input(1))};
  };
  return op;
}

Var times_sigmoid_slope(const Operand& dy, Var x) {
  return apply_op("sigmoid_backward", {dy, x}, {{"from_input", true}});
}

Var exponential_unit(Var x, double alpha, double rate) {
  return where(0 < x, x, expm1(x * rate) * alpha);
}

}  // namespace pullback::ops
