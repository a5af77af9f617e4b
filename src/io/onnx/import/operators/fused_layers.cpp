// The layers that ONNX Runtime's optimisers fuse, taken apart again. Plans fuse them anew.
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::onnx {
namespace {

Var plus_any(Var x, Var term) { return term.exists() ? x + term : x; }

Var fast_gelu(Var x) { return gelu(x, {GeluApproximation::tanh}); }

// The mean and the inverse deviation, outputs 1 and 2, are only for ONNX Runtime's own training.
Results convert_skip_layer_normalization(Call& call) {
  const Var sum = plus_any(call.input(0), call.optional_input(4)) + call.input(1);
  return {layer_norm(sum, call.input(2), call.optional_input(3),
                     {.epsilon = call.number("epsilon", 1e-12)}),
          Var(), Var(), sum};
}

Results convert_skip_rms_normalization(Call& call) {
  const Var sum = plus_any(call.input(0), call.optional_input(3)) + call.input(1);
  return {rms_norm(sum, call.input(2), {}, {.epsilon = call.number("epsilon", 1e-12)}), Var(),
          Var(), sum};
}

// In the quantised form, the tables, the scale and the bias are codes. Six inputs further on is the
// scale of each, and five more its zero point.
template <bool IsQuantized>
Results convert_embed_layer_normalization(Call& call) {
  call.ignore("mask_index_type");
  const auto stored = [&](std::size_t index, Var rows = {}) {
    const Var values = rows.exists() ? gather(call.input(index), rows) : call.input(index);
    if (!IsQuantized) return values;
    return ops::centered(values, as_scalar(call.input(index + 11)), float32) *
           as_scalar(call.setting(index + 6));
  };
  const Var ids = call.input(0), mask = call.optional_input(7);
  Var positions = IsQuantized ? Var() : call.optional_input(8);
  if (!positions.exists()) positions = range(call.graph(), ids.dim(1));
  Var total = stored(2, ids) + stored(3, positions);
  if (call.optional_input(1).exists()) total = total + stored(4, call.input(1));
  const Var lengths = mask.exists() ? cast(count_nonzero(mask, 1), int32)
                                    : full(call.graph(), int32, {ids.dim(0)}, 0);
  return {layer_norm(total, stored(5), stored(6), {.epsilon = call.number("epsilon", 1e-12)}),
          lengths, total};
}

Results convert_quick_gelu(Call& call) {
  const Var x = call.input();
  const double alpha = call.number("alpha", 1.702);
  return {alpha == 1 ? silu(x) : x * sigmoid(alpha * x)};
}

Results convert_bias_split_gelu(Call& call) {
  const Vars halves = split(call.input(0) + call.input(1), {.parts = 2, .axis = -1});
  return {halves[0] * gelu(halves[1])};
}

// transBatch moves the first axis of an operand to just before the last.
Results convert_fused_matmul(Call& call) {
  const auto operand = [&](std::size_t index, const char* moves) {
    return call.flag(moves) ? move_axes(call.input(index), 0, -2) : call.input(index);
  };
  const Var a = operand(0, "transBatchA"), b = operand(1, "transBatchB");
  const Var y =
      matmul(a, b, {call.flag("transA") && a.rank() > 1, call.flag("transB") && b.rank() > 1});
  const double alpha = call.number("alpha", 1);
  return {alpha == 1 ? y : y * alpha};
}

Results activated(Call& call, Var x, const std::vector<double>& given) {
  const std::string name = call.text("activation", "");
  const auto parameter = [&](std::size_t i) {
    if (i >= given.size()) fail("the activation {} lacks a parameter.", name);
    return given[i];
  };
  if (name.empty()) return {x};
  if (name == "Relu") return {relu(x)};
  if (name == "Tanh") return {tanh(x)};
  if (name == "Sigmoid") return {sigmoid(x)};
  if (name == "HardSwish") return {hard_swish(x)};
  if (name == "Softplus") return {softplus(x)};
  if (name == "Softsign") return {softsign(x)};
  if (name == "LeakyRelu") return {leaky_relu(x, parameter(0))};
  if (name == "Elu") return {elu(x, parameter(0))};
  if (name == "HardSigmoid") return {hard_sigmoid(x, {parameter(0), parameter(1)})};
  if (name == "Clip") return {clip(x, parameter(0), parameter(1))};
  fail("the activation {} is not supported.", name);
}

Results convert_fused_gemm(Call& call) {
  std::vector<double> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (const std::optional<double> value = call.find<double>(name)) parameters.push_back(*value);
  }
  return activated(call, find_converter("Gemm")->convert(call)[0], parameters);
}

Results convert_fused_conv(Call& call) {
  const Var y = plus_any(find_converter("Conv")->convert(call)[0], call.optional_input(3));
  return activated(call, y, call.numbers("activation_params"));
}

Results convert_simplified_layer_normalization(Call& call) {
  return {find_converter("RMSNormalization")->convert(call)[0], Var()};
}

}  // namespace

Converters fused_layer_converters() {
  return {
      {"SimplifiedLayerNormalization", convert_simplified_layer_normalization},
      {"com.microsoft.BiasAdd",
       [](Call& call) { return Results{call.input(0) + call.input(1) + call.input(2)}; }, 1},
      {"com.microsoft.BiasGelu",
       [](Call& call) { return Results{gelu(call.input(0) + call.input(1))}; }, 1},
      {"com.microsoft.BiasSplitGelu", convert_bias_split_gelu, 1},
      {"com.microsoft.EmbedLayerNormalization", convert_embed_layer_normalization<false>, 1},
      {"com.microsoft.FastGelu",
       [](Call& call) {
         return Results{fast_gelu(plus_any(call.input(), call.optional_input(1)))};
       },
       1},
      {"com.microsoft.FusedConv", convert_fused_conv, 1},
      {"com.microsoft.FusedGemm", convert_fused_gemm, 1},
      {"com.microsoft.FusedMatMul", convert_fused_matmul, 1},
      {"com.microsoft.Gelu", [](Call& call) { return Results{gelu(call.input())}; }, 1},
      {"com.microsoft.GemmFastGelu",
       [](Call& call) {
         return Results{
             fast_gelu(matmul(call.input(0), call.input(1), {.bias = call.optional_input(2)}))};
       },
       1},
      {"com.microsoft.QEmbedLayerNormalization", convert_embed_layer_normalization<true>, 1},
      {"com.microsoft.QuickGelu", convert_quick_gelu, 1},
      {"com.microsoft.SkipLayerNormalization", convert_skip_layer_normalization, 1},
      {"com.microsoft.SkipSimplifiedLayerNormalization", convert_skip_rms_normalization, 1},
  };
}

}  // namespace pullback::onnx
