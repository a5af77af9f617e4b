// Activations, the softmax family and dropout.
#include "pullback/ops/activation.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/nn.hpp"
#include "pullback/ops/random.hpp"

namespace pullback::onnx {
namespace {

// Those whose only attribute is alpha, by default 1.
template <Var (*Activate)(Var, double)>
Results alpha_activation(Call& call) {
  return {Activate(call.input(), call.number("alpha", 1))};
}

Var swish(Var x, double alpha) { return alpha == 1 ? silu(x) : x * sigmoid(alpha * x); }

Results convert_relu(Call& call) {
  const Var x = call.input();
  return {is_floating(x.dtype()) ? relu(x) : maximum(x, 0)};
}

Results convert_leaky_relu(Call& call) {
  return {leaky_relu(call.input(), call.number("alpha", 0.01))};
}

// The slope broadcasts from the last axis, where `prelu` would lay a vector along the channels.
Results convert_prelu(Call& call) {
  const Var x = call.input(0);
  const Var slope = call.input(1);
  if (!is_floating(x.dtype()) || x.rank() < 2) return {where(x > 0, x, slope * x)};
  return {prelu(x, slope.rank() == 1 ? unsqueeze(slope, 0) : slope)};
}

Results convert_selu(Call& call) {
  const SeluOptions usual;
  return {
      selu(call.input(), {call.number("alpha", usual.alpha), call.number("gamma", usual.gamma)})};
}

Results convert_gelu(Call& call) {
  using Kind = GeluApproximation;
  return {gelu(call.input(),
               {call.choice<Kind>("approximate", {{"none", Kind::none}, {"tanh", Kind::tanh}})})};
}

Results convert_swiglu(Call& call) {
  return {swish(call.input(0), call.number("alpha", 1)) * call.input(1)};
}

Results convert_hard_sigmoid(Call& call) {
  return {hard_sigmoid(call.input(), {call.number("alpha", 0.2), call.number("beta", 0.5)})};
}

Results convert_shrink(Call& call) {
  const Var x = call.input();
  return {cast(shrink(widened(x), {call.number("lambd", 0.5), call.number("bias", 0)}), x.dtype())};
}

// Before opset 13, these work on all axes from `axis` on, taken as one.
template <Var (*Normalize)(Var, Axis)>
Results softmax_like(Call& call) {
  const Var x = call.input();
  const std::int64_t axis = normalize_axis(call.integer("axis", call.opset() < 13 ? 1 : -1), x);
  if (call.opset() >= 13 || axis == x.rank() - 1) return {Normalize(x, axis)};
  return {reshape(Normalize(flatten(x, axis), 1), x.shape())};
}

// A seed picks the stream that the node draws from.
Results convert_dropout(Call& call) {
  Graph& graph = call.graph();
  const Var x = call.input();
  std::optional<std::int64_t> stream = call.find<std::int64_t>("seed");
  if (stream) *stream &= 0x7fff'ffff;
  Var ratio = call.opset() < 12 ? graph.constant(Tensor::scalar(call.number("ratio", 0.5)))
                                : call.optional_setting(1);
  if (!ratio.exists()) ratio = graph.constant(Tensor::scalar(0.5));
  const Var training = call.optional_input(2);

  const std::optional<double> rate = known_number(ratio);
  const std::optional<double> is_training = training.exists() ? known_number(training) : 0;
  if (is_training == 0 || (rate && is_training && !call.wants(1))) {
    const Var y =
        rate ? dropout(x, {.rate = *rate, .training = is_training != 0, .stream = stream}) : x;
    return {y, full(graph, call.opset() < 10 ? x.dtype() : boolean, x.shape(), 1)};
  }
  const Var kept = 1 - where(as_scalar(training), widened(as_scalar(ratio)), 0);
  const Var mask = random_bernoulli(broadcast_to(kept, x.shape()), {.stream = stream});
  return {where(mask, x * cast(1 / kept, x.dtype()), 0), mask};
}

}  // namespace

Converters activation_converters() {
  return {
      {"Celu", alpha_activation<celu>},
      {"Dropout", convert_dropout},
      {"Elu", alpha_activation<elu>},
      {"GeGLU", [](Call& call) { return Results{convert_gelu(call)[0] * call.input(1)}; }},
      {"Gelu", convert_gelu},
      {"HardSigmoid", convert_hard_sigmoid},
      {"HardSwish", direct<hard_swish>},
      {"Hardmax", softmax_like<hardmax>},
      {"LeakyRelu", convert_leaky_relu},
      {"LogSoftmax", softmax_like<log_softmax>},
      {"Mish", direct<mish>},
      {"PRelu", convert_prelu},
      {"Relu", convert_relu},
      {"Selu", convert_selu},
      {"Shrink", convert_shrink},
      {"Sigmoid", direct<sigmoid>},
      {"Softmax", softmax_like<softmax>},
      {"Softplus", [](Call& call) { return Results{softplus(call.input())}; }, 1},
      {"Softsign", direct<softsign>, 1},
      {"SwiGLU", convert_swiglu},
      {"Swish", alpha_activation<swish>},
      {"ThresholdedRelu", alpha_activation<thresholded_relu>},
  };
}

}  // namespace pullback::onnx
