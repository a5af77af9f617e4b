// Activations.
#include <limits>

#include "io/onnx/export/exporter.hpp"
#include "ops/activation/shared/groups.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

// ONNX Runtime has these in float32 alone, and their attributes are float32 too.
Results single_precision(const Call& op, std::string type, Attributes attributes = {}) {
  if (op.input().dtype() == float64) return {};
  return op.emit(std::move(type), {op.input()}, std::move(attributes));
}

template <OperatorName Name>
Results export_plain_activation(const Call& op) {
  return single_precision(op, Name.text);
}

template <OperatorName Name>
Results export_alpha_activation(const Call& op) {
  return single_precision(op, Name.text, {{"alpha", op.number("alpha")}});
}

Results export_relu(const Call& op) {
  return is_floating(op.input().dtype()) ? direct<"Relu">(op) : Results{maximum(op.input(), 0)};
}

Results export_leaky_relu(const Call& op) {
  return single_precision(op, "LeakyRelu", {{"alpha", op.number("negative_slope")}});
}

Results export_selu(const Call& op) {
  return single_precision(op, "Selu",
                          {{"alpha", op.number("alpha")}, {"gamma", op.number("gamma")}});
}

Results export_gelu(const Call& op) {
  return single_precision(op, "Gelu", {{"approximate", op.text("approximate")}});
}

Results export_hard_sigmoid(const Call& op) {
  return single_precision(op, "HardSigmoid",
                          {{"alpha", op.number("alpha")}, {"beta", op.number("beta")}});
}

Results export_softplus(const Call& op) {
  return op.number("beta") == 1 ? single_precision(op, "Softplus") : Results();
}

Results export_prelu(const Call& op) {
  const Var x = op.input(0);
  const Var slope = op.input(1);
  if (x.dtype() == float64) return {};
  return op.emit("PRelu",
                 {x, slope.rank() == 1 && x.rank() > 1 ? ops::per_channel(op, slope) : slope});
}

// One more element, which never wins, keeps this valid if the axis turns out to be empty.
Results export_hardmax(const Call& op) {
  const Var x = op.input();
  const std::int64_t axis = op.axis();
  if (x.dim(axis).is_constant()) return {};
  const Var padded =
      pad(x, {0, 1}, {.axes = axis, .value = -std::numeric_limits<double>::infinity()});
  return {one_hot(argmax(padded, {axis}), x.dim(axis), {axis, x.dtype()})};
}

// Max keeps a NaN, where ReduceMax may not, and is the faster over so short an axis.
Results export_maxout(const Call& op) {
  const Var x = op.input();
  const std::int64_t groups = op.integer("groups");
  std::vector<Var> members;
  for (std::int64_t i = 0; i < groups; ++i)
    members.push_back(slice(x, op.axis(), i, to_end, groups));
  return op.emit("Max", members);
}

Results export_maxout_backward(const Call& op) {
  const std::int64_t axis = op.axis() + 1;
  const Var x = ops::split_groups(op, op.input(1));
  const Var places = ops::along_axis(range(op.graph(), x.dim(axis)), axis, x.rank());
  const Var wins = equal(argmax(x, {axis, true}), places);
  return {reshape(where(wins, unsqueeze(op.input(0), axis), 0), op.output().shape())};
}

}  // namespace

Exporters activation_exporters() {
  return {
      {"celu", export_alpha_activation<"Celu">, wide_floats},
      {"elu", export_alpha_activation<"Elu">, floats},
      {"gelu", export_gelu, floats},
      {"hard_sigmoid", export_hard_sigmoid, floats},
      {"hard_swish", export_plain_activation<"HardSwish">, floats},
      {"hardmax", export_hardmax},
      {"leaky_relu", export_leaky_relu, floats},
      {"log_softmax", direct_on_axis<"LogSoftmax">, floats},
      {"maxout", export_maxout, floats | wide_integers | only(uint64)},
      {"maxout_backward", export_maxout_backward, floats},
      {"mish", export_plain_activation<"Mish">, floats},
      {"prelu", export_prelu, floats},
      {"relu", export_relu, floats | integers},
      {"selu", export_selu, floats},
      {"sigmoid", direct<"Sigmoid">, floats},
      {"softmax", direct_on_axis<"Softmax">, floats},
      {"softplus", export_softplus, floats},
      {"softsign", export_plain_activation<"Softsign">, floats},
  };
}

}  // namespace pullback::onnx::exporting
