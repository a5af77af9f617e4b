#include "ops/attention/shared/attention_weights.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::attend_backward_op {
namespace {

namespace in = attention_input;

Types infer(const Inference& op) {
  require_shape(op.input(in::dy), "dy", attended_shape(op));
  return {like(op.input(in::query)), like(op.input(in::key)), like(op.input(in::value))};
}

// With weights p and g = dy value', the gradient of the scores is p (g - sum(p g)).
Results expand(const Node& op) {
  const Var k = op.input(in::key);
  const AttentionWeights weights = attention_weights(op);
  const Var p = weights.values;
  const Var dy = weights.unless_blind(op.input(in::dy));
  const Var g = with_factors(op, by_shared_heads(dy, op.input(in::value), {.transpose_b = true}));
  Var ds = scaled_scores(op, p * (g - sum(p * g, {.axes = -1, .keepdims = true})));
  if (const Var visible = op.input(in::visible); visible.exists()) ds = where(visible, ds, 0);
  const auto sum_over_queries = [&](Var a, Var b) {
    return matmul(stacked_heads(a, k), stacked_heads(b, k), {.transpose_a = true});
  };
  return {by_shared_heads(ds, k), sum_over_queries(ds, op.input(in::query)),
          sum_over_queries(with_factors(op, p), dy)};
}

Samples samples(Sampler& make) {
  Samples all = attend_samples(make);
  for (Sample& sample : all) {
    Ints shape = sample.inputs[in::query]->shape();
    shape.back() = sample.inputs[in::value]->shape().back();
    sample.inputs.resize(std::max<std::size_t>(sample.inputs.size(), in::dy));
    sample.inputs.emplace(sample.inputs.begin() + in::dy, make.floats(shape));
  }
  return all;
}

}  // namespace

OpDef define() {
  return attention_primitive({
      .name = "attend_backward",
      .summary = "The gradients of attend: (dquery, dkey, dvalue).",
      .inputs = {{"dy"}},
      .infer = infer,
      .expand = expand,
      .samples = samples,
  });
}

}  // namespace ops::attend_backward_op
}  // namespace pullback
