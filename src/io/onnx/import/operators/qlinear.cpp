// ONNX Runtime's operators on codes. An operand is three inputs: codes, scale and zero point.
#include "io/onnx/import/operators/quantization.hpp"
#include "io/onnx/import/operators/window.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"

namespace pullback::onnx {
namespace {

Var optional_scalar(Call& call, std::size_t index) {
  const Var given = call.optional_setting(index);
  return given.exists() ? as_scalar(given) : given;
}

Var decoded(Call& call, std::size_t first = 0) {
  const Var codes = call.input(first), zero_point = optional_scalar(call, first + 2);
  ops::require_codes(codes, "an operand", zero_point);
  return ops::centered(codes, zero_point, float32) * as_scalar(call.setting(first + 1));
}

// By the scale at that input and the zero point after it, in the dtype of the input `like`.
Results encoded(Call& call, Var y, std::size_t scale, std::size_t like = 0) {
  return {quantized(y / as_scalar(call.setting(scale)), optional_scalar(call, scale + 1),
                    call.input(like).dtype())};
}

Var decoded_image(Call& call) {
  if (call.flag("channels_last")) fail("channels_last is not supported.");
  return decoded(call);
}

Results convert_qlinear_concat(Call& call) {
  Vars parts;
  for (std::size_t i = 2; i < call.input_count(); i += 3) parts.push_back(decoded(call, i));
  return encoded(call, concat(parts, call.integer("axis")), 0, 2);
}

Results convert_qlinear_softmax(Call& call) {
  const Var x = decoded(call);
  const std::int64_t axis = normalize_axis(call.integer("axis", -1), x);
  if (call.integer("opset") >= 13) return encoded(call, softmax(x, axis), 3);
  Shape rows = ops::subshape(x.shape(), 0, axis);
  rows.push_back(element_count(ops::subshape(x.shape(), axis, x.rank())));
  return encoded(call, reshape(softmax(reshape(x, rows), axis), x.shape()), 3);
}

// Without a scale for the result, that is float32.
Results convert_qgemm(Call& call) {
  const Var a = call.flag("transA") ? transpose(call.input(0)) : call.input(0), b = call.input(3);
  const bool transposes = call.flag("transB");
  Var sums = apply_op(
      "integer_matmul",
      {a, b, optional_scalar(call, 2), laid_along(call.optional_setting(5), b, transposes ? 0 : 1)},
      {{"transpose_b", transposes}});
  if (const Var bias = call.optional_input(6); bias.exists()) sums = sums + bias;
  const Var factor =
      as_scalar(call.setting(1)) * laid_along(call.setting(4), sums, 1) * call.number("alpha", 1);
  const Var y = cast(sums, float32) * factor;
  return call.optional_setting(7).exists() ? encoded(call, y, 7) : Results{y};
}

}  // namespace

Converters qlinear_converters() {
  return {
      {"com.microsoft.QGemm", convert_qgemm, 1},
      {"com.microsoft.QLinearAdd",
       [](Call& call) { return encoded(call, decoded(call) + decoded(call, 3), 6); }, 1},
      {"com.microsoft.QLinearAveragePool",
       [](Call& call) { return encoded(call, average_pooled(call, decoded_image(call)), 3); }, 1},
      {"com.microsoft.QLinearConcat", convert_qlinear_concat, 1},
      {"com.microsoft.QLinearGlobalAveragePool",
       [](Call& call) { return encoded(call, global_average_pool(decoded_image(call)), 3); }, 1},
      {"com.microsoft.QLinearLeakyRelu",
       [](Call& call) {
         return encoded(call, leaky_relu(decoded(call), call.number("alpha", 0.01)), 3);
       },
       1},
      {"com.microsoft.QLinearMul",
       [](Call& call) { return encoded(call, decoded(call) * decoded(call, 3), 6); }, 1},
      {"com.microsoft.QLinearSigmoid",
       [](Call& call) { return encoded(call, sigmoid(decoded(call)), 3); }, 1},
      {"com.microsoft.QLinearSoftmax", convert_qlinear_softmax, 1},
  };
}

}  // namespace pullback::onnx
