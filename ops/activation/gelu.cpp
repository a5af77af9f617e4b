#include "ops/activation/shared/gelu.hpp"
#include "kernels/elementwise/activation_loops.hpp"
#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var gelu(Var x, const GeluOptions& options) {
  return apply_op("gelu", {x}, {{"approximate", options.approximate}});
}

namespace ops::gelu_op {
namespace {

Var formula(const Node& op, Var x) { return x * gelu_gate(op, x); }

Gradients vjp(const Backward& op) {
  return {apply_op("gelu_backward", {op.grad(), op.input()}, op.attrs())};
}

Loop loop(const Node& op) {
  const kernels::ActivationLoops& loops = kernels::activation_loops(op.input().dtype());
  return is_exact_gelu(op) ? loops.gelu : loops.tanh_gelu;
}

Samples samples(Sampler& make) {
  return {{{make.floats({9})}, {{"approximate", "tanh"}}},
          {{make.floats({2})}, {{"approximate", "sigmoid"}}, "none or tanh"}};
}

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "gelu",
          .summary = "x times the standard normal distribution function of x.",
          .attrs = gelu_schema(),
          .vjp = vjp,
          .loop = loop,
          .samples = samples,
      },
      formula);
}

}  // namespace ops::gelu_op
}  // namespace pullback
