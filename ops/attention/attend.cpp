#include "ops/attention/shared/attention_weights.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::attend_op {
namespace {

Types infer(const Inference& op) { return {{op.input().dtype(), attended_shape(op)}}; }

Gradients vjp(const Backward& op) {
  // The gradient of a bias or of factors is as large as all scores, so tiles would save nothing.
  const bool has_large_gradient =
      op.needs(attention_input::bias) || op.needs(op.op().inputs.size() - 1);
  if (has_large_gradient) return op.differentiate_expansion();
  return op.graph().apply(
      "attend_backward",
      {op.input(0), op.input(1), op.input(2), op.input(3), op.input(4), op.grad(), factors_of(op)},
      op.attrs());
}

Results expand(const Node& op) {
  const AttentionWeights weights = attention_weights(op);
  return {weights.unless_blind(
      by_shared_heads(with_factors(op, weights.values), op.input(attention_input::value)))};
}

}  // namespace

OpDef define() {
  return attention_primitive({
      .name = "attend",
      .summary = "(softmax(where(visible, scale * query key', fill) + bias) * factors) value: the "
                 "form in which attention runs.",
      .infer = infer,
      .vjp = vjp,
      .expand = expand,
      .samples = attend_samples,
  });
}

}  // namespace ops::attend_op
}  // namespace pullback
