#include "ops/activation/shared/activation.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var softplus(Var x, double beta) { return apply_op("softplus", {x}, {{"beta", beta}}); }

namespace ops::softplus_op {
namespace {

Var formula(const Node& op, Var x) {
  const double beta = positive_attr(op, "beta");
  return relu(x) + log1p(exp(abs(x) * -beta)) / beta;
}

// The formula has two kinks at 0, which cancel.
Gradients vjp(const Backward& op) { return {op.grad() * sigmoid(op.input() * op.number("beta"))}; }

Samples samples(Sampler& make) {
  return {{{make.floats({9})}, {{"beta", 2.5}}},
          {{make.floats({2})}, {{"beta", 0}}, "must be positive"}};
}

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "softplus",
          .summary = "log(1 + exp(beta * x)) / beta.",
          .attrs = {{"beta", AttrType::number, 1.0}},
          .vjp = vjp,
          .samples = samples,
      },
      formula);
}

}  // namespace ops::softplus_op
}  // namespace pullback
