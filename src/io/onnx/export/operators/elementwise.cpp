// Arithmetic, comparisons, logic and casts.
#include <limits>

#include "io/onnx/element_type.hpp"
#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"

namespace pullback::onnx::exporting {
namespace {

constexpr DTypes numbers = floats | integers;
// For Min, Max and Where.
constexpr DTypes selectable = floats | wide_integers;

template <OperatorName Name>
Results export_rounding(const Call& op) {
  return is_floating(op.input().dtype()) ? direct<Name>(op) : Results{op.input()};
}

Results export_trunc(const Call& op) {
  const Var x = op.input();
  return {is_floating(x.dtype()) ? where(x < 0, ceil(x), floor(x)) : x};
}

Results export_sign(const Call& op) {
  const Var y = direct<"Sign">(op)[0];
  return {is_floating(y.dtype()) ? where(is_nan(op.input()), op.input(), y) : y};
}

// 1 / b tells the zeros apart. The sign of a NaN is out of reach.
Results export_copysign(const Call& op) {
  const Var b = op.input(1);
  return {abs(op.input(0)) * where((b < 0) | (1 / b < 0), -1, full_like(b, 1))};
}

Results export_clip(const Call& op) {
  const auto is_scalar = [](Var bound) { return !bound.exists() || bound.rank() == 0; };
  // Clip would put the largest finite number in the place of a bound that is left out.
  const bool is_closed = op.input(1).exists() && op.input(2).exists();
  return is_closed && is_scalar(op.input(1)) && is_scalar(op.input(2)) ? direct<"Clip">(op)
                                                                       : Results();
}

template <OperatorName Logical, OperatorName Bitwise>
Results export_bitwise(const Call& op) {
  return op.input().dtype() == boolean ? direct<Logical>(op) : direct<Bitwise>(op);
}

// Cast is undefined for a float outside the range of the integer, where ours saturates.
Results export_cast(const Call& op) {
  const DType dtype = op.dtype("dtype");
  Var x = op.input();
  if (x.dtype() == dtype) return {x};
  const Attributes to = {{"to", to_element_type(dtype)}};
  if (!is_floating(x.dtype()) || !is_integer(dtype)) return op.emit("Cast", {x}, to);
  x = cast(x, promote(x.dtype(), float32));
  const auto limit = [&](double infinity) {
    return op.graph().constant(Tensor::scalar(infinity).cast(dtype));
  };
  const Var low = limit(-std::numeric_limits<double>::infinity());
  const Var high = limit(std::numeric_limits<double>::infinity());
  const Var above_low = x > cast(low, x.dtype());
  const Var too_high = x >= cast(high, x.dtype());
  const Var inside = op.emit("Cast", {where(above_low & ~too_high, x, 0)}, to)[0];
  return {where(too_high, high, where(x <= cast(low, x.dtype()), low, inside))};
}

// Casts between integers keep the bits.
Results export_bitcast(const Call& op) {
  const DType dtype = op.dtype("dtype");
  if (dtype != op.input().dtype() && (is_floating(dtype) || is_floating(op.input().dtype())))
    fail("opset 21 has no operator that reads the bits of a float");
  return {cast(op.input(), dtype)};
}

}  // namespace

Exporters elementwise_exporters() {
  return {
      {"abs", direct<"Abs">, numbers},
      {"add", direct<"Add">, numbers},
      {"bitcast", export_bitcast},
      {"bitwise_and", export_bitwise<"And", "BitwiseAnd">},
      {"bitwise_not", export_bitwise<"Not", "BitwiseNot">},
      {"bitwise_or", export_bitwise<"Or", "BitwiseOr">},
      {"bitwise_xor", export_bitwise<"Xor", "BitwiseXor">},
      {"cast", export_cast},
      {"ceil", export_rounding<"Ceil">, numbers},
      {"clip", export_clip, selectable | only(uint64)},
      {"copysign", export_copysign, wide_floats},
      {"div", direct<"Div">, floats},
      {"equal", direct<"Equal">, numbers | only(boolean)},
      {"floor", export_rounding<"Floor">, numbers},
      {"greater", direct<"Greater">, numbers},
      {"greater_equal", direct<"GreaterOrEqual">, numbers},
      {"is_inf", direct<"IsInf">, floats},
      {"is_nan", direct<"IsNaN">, floats},
      {"less", direct<"Less">, numbers},
      {"less_equal", direct<"LessOrEqual">, numbers},
      {"logical_not", direct<"Not">},
      {"maximum", direct<"Max">, selectable | only(uint64)},
      {"minimum", direct<"Min">, selectable | only(uint64)},
      {"mul", direct<"Mul">, numbers},
      {"neg", direct<"Neg">, floats | wide_integers},
      {"not_equal", [](const Call& op) { return Results{~equal(op.input(0), op.input(1))}; }},
      {"round", export_rounding<"Round">, numbers},
      {"sign", export_sign, numbers},
      {"sub", direct<"Sub">, numbers},
      {"trunc", export_trunc},
      {"where", direct<"Where">, selectable},
  };
}

}  // namespace pullback::onnx::exporting
