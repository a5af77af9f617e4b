#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var logaddexp(const Operand& a, const Operand& b) { return apply_op("logaddexp", {a, b}); }

namespace ops::logaddexp_op {
namespace {

// a - b, but 0 for equal infinities.
Var gap(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  return where(equal(a, b) & is_inf(a), 0, a - b);
}

Gradients vjp(const Backward& op) {
  const Var lead = gap(op);
  return {op.grad() * sigmoid(lead), op.grad() * sigmoid(-lead)};
}

Results expand(const Node& op) {
  return {maximum(op.input(0), op.input(1)) + log1p(exp(-abs(gap(op))))};
}

}  // namespace

OpDef define() {
  return {
      .name = "logaddexp",
      .summary = "log(exp(a) + exp(b)), without overflow.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::floating,
      .traits = {.elementwise = true},
      .vjp = vjp,
      .expand = expand,
      .samples = [](Sampler& make) { return binary_samples(make); },
  };
}

}  // namespace ops::logaddexp_op
}  // namespace pullback
