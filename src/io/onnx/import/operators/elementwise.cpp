// Arithmetic, comparisons, logic and casts.
#include <limits>

#include "graph/format.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback::onnx {
namespace {

using BinaryBuilder = Var(const Operand&, const Operand&);

// Integers keep their dtype in ONNX, where our ops would give float32.
template <Var (*Build)(Var)>
Results unary(Call& call) {
  const Var x = call.input();
  return {cast(Build(x), x.dtype())};
}

template <BinaryBuilder* Build>
Results binary(Call& call) {
  return {Build(call.input(0), call.input(1))};
}

template <BinaryBuilder* Build>
Results variadic(Call& call) {
  Var result = call.input();
  for (const Var next : call.inputs(1)) result = Build(result, next);
  return {result};
}

Results convert_mean(Call& call) { return {variadic<add>(call)[0] / call.input_count()}; }

Results convert_div(Call& call) {
  return is_floating(call.input().dtype()) ? binary<div>(call) : binary<truncate_divide>(call);
}

Results convert_mod(Call& call) {
  return call.flag("fmod") ? binary<fmod>(call) : binary<mod>(call);
}

// The exponent may have any dtype, and the result has that of the base.
Results convert_pow(Call& call) {
  const Var base = call.input(0);
  const Var exponent = call.input(1);
  const DType common = is_floating(base.dtype())       ? promote(base.dtype(), exponent.dtype())
                       : is_floating(exponent.dtype()) ? float64
                                                       : int64;
  return {cast(pow(cast(base, common), cast(exponent, common)), base.dtype())};
}

Results convert_clip(Call& call) {
  const Var x = call.input();
  const auto bound = [&](std::size_t index, std::string_view name, double fallback) {
    if (call.opset() < 11)
      return call.graph().constant(Tensor::full(x.dtype(), {}, call.number(name, fallback)));
    const Var given = call.optional_setting(index);
    return given.exists() ? as_scalar(given) : given;
  };
  constexpr double largest = std::numeric_limits<float>::max();
  const Var low = bound(1, "min", -largest);
  return {clip(x, low, bound(2, "max", largest))};
}

Results convert_is_inf(Call& call) {
  const Var x = call.input();
  const bool positive = call.flag("detect_positive", true);
  const bool negative = call.flag("detect_negative", true);
  if (positive == negative)
    return {positive ? is_inf(x) : full(call.graph(), boolean, x.shape(), 0)};
  return {equal(x, std::numeric_limits<double>::infinity() * (positive ? 1 : -1))};
}

Results convert_bit_shift(Call& call) {
  call.text("direction");  // It has no default.
  return call.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}})
             ? binary<left_shift>(call)
             : binary<right_shift>(call);
}

Results convert_where(Call& call) { return {where(call.input(0), call.input(1), call.input(2))}; }

Results convert_bit_cast(Call& call) {
  return {apply_op("bitcast", {call.input()}, {{"dtype", call.dtype("to")}})};
}

Results cast_to(Call& call, DType dtype) {
  // Both concern only the 8-bit floats.
  call.ignore("saturate");
  call.ignore("round_mode");
  return {cast(call.input(), dtype)};
}

}  // namespace

Converters elementwise_converters() {
  return {
      {"Abs", unary<abs>},
      {"Acos", unary<acos>},
      {"Acosh", unary<acosh>},
      {"Add", binary<add>},
      {"And", binary<logical_and>},
      {"Asin", unary<asin>},
      {"Asinh", unary<asinh>},
      {"Atan", unary<atan>},
      {"Atanh", unary<atanh>},
      {"BitCast", convert_bit_cast},
      {"BitShift", convert_bit_shift},
      {"BitwiseAnd", binary<bitwise_and>},
      {"BitwiseNot", unary<bitwise_not>},
      {"BitwiseOr", binary<bitwise_or>},
      {"BitwiseXor", binary<bitwise_xor>},
      {"Cast", [](Call& call) { return cast_to(call, call.dtype("to")); }},
      {"CastLike", [](Call& call) { return cast_to(call, call.input(1).dtype()); }},
      {"Ceil", unary<ceil>},
      {"Clip", convert_clip},
      {"Cos", unary<cos>},
      {"Cosh", unary<cosh>},
      {"Div", convert_div},
      {"Equal", binary<equal>},
      {"Erf", unary<erf>},
      {"Exp", unary<exp>},
      {"Expm1", unary<expm1>},
      {"Floor", unary<floor>},
      {"Greater", binary<greater>},
      {"GreaterOrEqual", binary<greater_equal>},
      {"IsInf", convert_is_inf},
      {"IsNaN", direct<is_nan>},
      {"Less", binary<less>},
      {"LessOrEqual", binary<less_equal>},
      {"Log", unary<log>},
      {"Log1p", unary<log1p>},
      {"Max", variadic<maximum>},
      {"Mean", convert_mean},
      {"Min", variadic<minimum>},
      {"Mod", convert_mod},
      {"Mul", binary<mul>},
      {"Neg", unary<neg>},
      {"Not", unary<logical_not>, 1},
      {"Or", binary<logical_or>},
      {"Pow", convert_pow},
      {"Reciprocal", unary<reciprocal>},
      {"Round", unary<round>},
      {"Sign", unary<sign>},
      {"Sin", unary<sin>},
      {"Sinh", unary<sinh>},
      {"Sqrt", unary<sqrt>},
      {"Sub", binary<sub>},
      {"Sum", variadic<add>},
      {"Tan", unary<tan>},
      {"Tanh", unary<tanh>},
      {"Where", convert_where},
      {"Xor", binary<logical_xor>},
  };
}

}  // namespace pullback::onnx
