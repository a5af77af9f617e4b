// Linear quantisation, and products of quantised tensors.
#include "io/onnx/import/operators/quantization.hpp"

#include "io/onnx/element_type.hpp"
#include "io/onnx/import/operators/stored_weights.hpp"
#include "io/onnx/import/operators/window.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/conv/shared/window.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"

namespace pullback::onnx {
namespace {

// The same by the node's attributes, which may ask for one value per block.
Var per_element(Call& call, Var x, Var values) {
  const std::int64_t block = call.integer("block_size", 0);
  const std::int64_t given_axis = call.integer("axis", 1);
  if (block < 0) fail("block_size is {}, but must not be negative.", block);
  if (!values.exists()) return values;
  if (block == 0 || element_count(values.shape()) == 1) {
    ops::require_broadcasts_to(values.rank() > 1 ? values : Var(), "a scale", x.shape());
    return laid_along(values, x, x.rank() == 1 ? 0 : given_axis);
  }
  const std::int64_t axis = normalize_axis(given_axis, x);
  ops::require_shape(values, "a scale or zero point",
                     ops::with_extent(x.shape(), axis, (x.dim(axis) + block - 1) / block));
  return narrow(repeat(values, block, axis), axis, 0, x.dim(axis));
}

// A dtype attribute for which 0 stands for the default.
DType dtype_or(Call& call, std::string_view name, DType fallback) {
  const std::int64_t given = call.integer(name, 0);
  return given == 0 ? fallback : to_dtype(given);
}

// A zero point of 4 bits is no parameter, so it needs no copy.
Var zero_point_of(Call& call) {
  return call.has_4_bits(call.codes(2)) ? call.codes(2) : call.optional_setting(2);
}

Results convert_quantize_linear(Call& call) {
  call.ignore("saturate");  // It concerns only the 8-bit floats.
  const Var x = call.input();
  const DType scale_dtype = call.input(1).dtype();
  const DType precision =
      dtype_or(call, "precision", is_floating(scale_dtype) ? scale_dtype : float64);
  const Var steps = cast(x, precision) / cast(per_element(call, x, call.setting(1)), precision);
  const Var zero_point = per_element(call, x, zero_point_of(call));
  std::optional<DType> byte = byte_for_4_bits(call.integer("output_dtype", 0));
  if (call.has_4_bits(zero_point_of(call))) byte = zero_point.dtype();
  if (!byte) {
    const DType usual = zero_point.exists() ? zero_point.dtype() : uint8;
    return {quantized(steps, zero_point, dtype_or(call, "output_dtype", usual))};
  }
  const int low = byte == int8 ? -8 : 0;
  const Var codes = clip(quantized(steps, zero_point, *byte), low, low + 15);
  call.import().of_4_bits.insert(codes);
  return {codes};
}

Results convert_dequantize_linear(Call& call) {
  const Var x = call.codes(0).exists() ? call.codes(0) : call.input();
  const DType dtype = dtype_or(call, "output_dtype", call.input(1).dtype());
  const Var weights =
      dequantized_weights(call, call.integer("axis", 1), call.integer("block_size", 0));
  if (weights.exists()) return {cast(weights, dtype)};
  const Var steps =
      ops::centered(x, per_element(call, x, zero_point_of(call)), promote(dtype, float32));
  return {cast(steps * per_element(call, x, call.setting(1)), dtype)};
}

Results convert_dynamic_quantize_linear(Call& call) {
  const Var x = call.input();
  const Var low = minimum(min(x), 0);
  const Var width = maximum(max(x), 0) - low;
  const Var scale = where(equal(width, 0), 1, width / 255);
  const Var zero_point = quantized(-low / scale, {}, uint8);
  return {quantized(x / scale, zero_point, uint8), scale, zero_point};
}

Var centered_matmul(Var a, Var a_zero, Var b, Var b_zero) {
  return apply_op("integer_matmul", {a, b, laid_along(a_zero, a, -2), laid_along(b_zero, b, -1)});
}

Var centered_conv(Call& call, Var x_zero, Var w, Var w_zero) {
  const ConvOptions options = conv_options(call, w);
  if (w_zero.exists() && element_count(w_zero.shape()) == 1) w_zero = as_scalar(w_zero);
  return apply_op("integer_conv",
                  {call.input(), w, x_zero.exists() ? as_scalar(x_zero) : x_zero, w_zero},
                  ops::window_attrs(options, {{"groups", options.groups}}));
}

Results convert_matmul_integer(Call& call) {
  return {centered_matmul(call.input(0), call.optional_input(2), call.input(1),
                          call.optional_input(3))};
}

Results with_bias(Call& call, Var product, std::size_t index) {
  return {call.optional_input(index).exists() ? product + call.input(index) : product};
}

Results convert_matmul_integer_to_float(Call& call) {
  return with_bias(call,
                   scaled_product(call.input(0), call.optional_input(4), call.setting(2),
                                  call.input(1), call.optional_input(5), call.setting(3)),
                   6);
}

Results convert_dynamic_quantize_matmul(Call& call) {
  const Results a = convert_dynamic_quantize_linear(call);
  return with_bias(
      call,
      scaled_product(a[0], a[2], a[1], call.input(1), call.optional_input(3), call.setting(2)), 4);
}

Results convert_conv_integer(Call& call) {
  return {centered_conv(call, call.optional_input(2), call.input(1), call.optional_input(3))};
}

// The sums of a QLinear operator in the scale of its result. Its operands' scales lie along these
// axes of the sums.
Results requantized(Call& call, Var sums, std::int64_t first_axis, std::int64_t second_axis) {
  const auto scale = [&](std::size_t index, std::int64_t axis) {
    return laid_along(widened(call.setting(index)), sums, axis);
  };
  const Var factor = scale(1, first_axis) * scale(4, second_axis) / scale(6, second_axis);
  const Var zero_point = laid_along(call.input(7), sums, second_axis);
  return {quantized(sums * factor, zero_point, zero_point.dtype())};
}

Results convert_qlinear_matmul(Call& call) {
  const Var sums = centered_matmul(call.input(0), call.input(2), call.input(3), call.input(5));
  return requantized(call, sums, call.input(3).rank() == 1 ? -1 : -2, -1);
}

Results convert_qlinear_conv(Call& call) {
  const Var sums = centered_conv(call, call.input(2), call.input(3), call.input(5));
  const Var bias = call.optional_input(8);
  return requantized(call, bias.exists() ? sums + laid_along(bias, sums, 1) : sums, 0, 1);
}

}  // namespace

Var laid_along(Var values, Var x, std::int64_t axis) {
  if (!values.exists() || values.rank() > 1) return values;
  if (element_count(values.shape()) == 1 || x.rank() == 0) return as_scalar(values);
  const Var laid = ops::along_axis(values, normalize_axis(axis, x), x.rank());
  ops::require_broadcasts_to(laid, "a scale or zero point", x.shape());
  return laid;
}

Var scaled_product(Var a, Var a_zero, Var a_scale, Var b, Var b_zero, Var b_scale) {
  const Var sums = centered_matmul(a, a_zero, b, b_zero);
  return cast(sums, float32) * (laid_along(a_scale, sums, -2) * laid_along(b_scale, sums, -1));
}

Var quantized(Var steps, Var zero_point, DType dtype) {
  const Var whole = widened(round(steps));
  return cast(zero_point.exists() ? whole + cast(zero_point, whole.dtype()) : whole, dtype);
}

Converters quantization_converters() {
  return {
      {"ConvInteger", convert_conv_integer},
      {"DequantizeLinear", convert_dequantize_linear},
      {"DynamicQuantizeLinear", convert_dynamic_quantize_linear},
      {"MatMulInteger", convert_matmul_integer},
      {"QLinearConv", convert_qlinear_conv},
      {"QLinearMatMul", convert_qlinear_matmul},
      {"QuantizeLinear", convert_quantize_linear},
      {"com.microsoft.DynamicQuantizeMatMul", convert_dynamic_quantize_matmul, 1},
      {"com.microsoft.GatherBlockQuantized", convert_gather_block_quantized, 1},
      {"com.microsoft.MatMulIntegerToFloat", convert_matmul_integer_to_float, 1},
      {"com.microsoft.MatMulNBits", convert_matmul_n_bits, 1},
  };
}

}  // namespace pullback::onnx
