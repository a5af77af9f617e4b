// Element-wise functions and reductions.
#include <cmath>

#include "io/paddle/call.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback::paddle {
namespace {

template <Var (*Build)(const Operand&, const Operand&)>
Value binary(Call& call) {
  return Build(call.input(0), call.input(1));
}

// Logical ops take any dtype, by whether it is 0.
template <Var (*Build)(const Operand&, const Operand&)>
Value logical(Call& call) {
  return Build(cast(call.input(0), boolean), cast(call.input(1), boolean));
}

// Whole numbers stay integers, so that extents can be followed through their arithmetic.
Operand literal(double value) {
  if (std::abs(value) < 0x1p53 && value == std::trunc(value))
    return static_cast<std::int64_t>(value);
  return value;
}

Operand scalar_operand(Call& call, std::size_t index) {
  const std::optional<double> known = onnx::known_number(call.input(index));
  return known ? Operand(*known) : as_scalar(call.input(index));
}

Value convert_scale(Call& call) {
  const double bias = call.number("bias");
  const std::optional<double> known = onnx::known_number(call.input(1));
  const auto scaled = [&](Var x) {
    return known == 1 ? x : x * (known ? literal(*known) : as_scalar(call.input(1)));
  };
  const auto shifted = [&](Var x) { return bias == 0 ? x : x + literal(bias); };
  const Var x = call.input().dtype() == boolean ? cast(call.input(), int64) : call.input();
  return call.flag("bias_after_scale") ? shifted(scaled(x)) : scaled(shifted(x));
}

Value convert_divide(Call& call) {
  return (is_integer(call.result_dtype()) ? truncate_divide : div)(call.input(0), call.input(1));
}

Value convert_softplus(Call& call) {
  const Var x = call.input();
  const double beta = call.number("beta");
  return where(x * beta > call.number("threshold"), x, softplus(x, beta));
}

Value convert_mish(Call& call) {
  // Beyond it, softplus is taken to be x, which at the default changes nothing.
  if (call.number("lambda") < 20) fail("a lambda below 20 is not supported.");
  return mish(call.input());
}

Value convert_round(Call& call) {
  if (call.has("decimals") && call.integer("decimals") != 0) fail("decimals must be 0.");
  return round(call.input());
}

// The axes are an input or an attribute, and none stands for all.
ReduceOptions reduction_of(Call& call) {
  const Ints axes = call.has("axis") ? call.integers("axis") : call.known_integers(1);
  const bool takes_all = (call.has("reduce_all") && call.flag("reduce_all")) || axes.empty() ||
                         call.input().rank() == 0;
  return {takes_all ? Axes() : axes, call.flag("keepdim")};
}

template <Var (*Build)(Var, const ReduceOptions&)>
Value reduction(Call& call) {
  return Build(cast(call.input(), call.result_dtype()), reduction_of(call));
}

template <Var (*Build)(Var, const ArgExtremeOptions&)>
Value position(Call& call) {
  const std::int64_t axis = call.known_integer(1);
  return Build(call.input(),
               {call.flag("flatten") ? std::nullopt : std::optional(axis), call.flag("keepdims")});
}

Value convert_cumsum(Call& call) {
  const Var x = cast(call.input(), call.result_dtype());
  return cumsum(call.flag("flatten") ? reshape(x, {-1}) : x,
                {call.known_integer(1), call.flag("exclusive"), call.flag("reverse")});
}

Value convert_p_norm(Call& call) {
  call.ignore("epsilon");  // It is for Paddle's gradient.
  const Axes axis = call.integer("axis");
  return norm(call.input(),
              {call.number("porder"), call.flag("asvector") ? Axes() : axis, call.flag("keepdim")});
}

}  // namespace

Converters elementwise_converters() {
  return {
      {"abs", unary<abs>},
      {"acos", unary<acos>},
      {"add", binary<add>},
      {"all", reduction<all>},
      {"amax", reduction<max>},
      {"amin", reduction<min>},
      {"any", reduction<any>},
      {"argmax", position<argmax>},
      {"argmin", position<argmin>},
      {"asin", unary<asin>},
      {"atan", unary<atan>},
      {"atan2", binary<atan2>},
      {"bitwise_and", binary<bitwise_and>},
      {"bitwise_not", unary<bitwise_not>},
      {"bitwise_or", binary<bitwise_or>},
      {"cast", [](Call& c) -> Value { return cast(c.input(), c.result_dtype()); }},
      {"ceil", unary<ceil>},
      {"celu", [](Call& c) -> Value { return celu(c.input(), c.number("alpha")); }},
      {"clip",
       [](Call& c) -> Value {
         return clip(c.input(), scalar_operand(c, 1), scalar_operand(c, 2));
       }},
      {"cos", unary<cos>},
      {"cosh", unary<cosh>},
      {"cumsum", convert_cumsum},
      {"divide", convert_divide},
      {"elementwise_pow", binary<pow>},
      {"elu", [](Call& c) -> Value { return elu(c.input(), c.number("alpha")); }},
      {"equal", binary<equal>},
      {"erf", unary<erf>},
      {"exp", unary<exp>},
      {"expm1", unary<expm1>},
      {"floor", unary<floor>},
      {"floor_divide", binary<floor_divide>},
      {"gelu",
       [](Call& c) -> Value {
         return gelu(c.input(),
                     {c.flag("approximate") ? GeluApproximation::tanh : GeluApproximation::none});
       }},
      {"greater_equal", binary<greater_equal>},
      {"greater_than", binary<greater>},
      {"hardshrink", [](Call& c) -> Value { return shrink(c.input(), {c.number("threshold")}); }},
      {"hardsigmoid",
       [](Call& c) -> Value {
         return hard_sigmoid(c.input(), {c.number("slope"), c.number("offset")});
       }},
      {"hardswish", unary<hard_swish>},
      {"hardtanh",
       [](Call& c) -> Value {
         return hard_tanh(c.input(), {c.number("t_min"), c.number("t_max")});
       }},
      {"increment", [](Call& c) -> Value { return c.input() + literal(c.number("value")); }},
      {"isfinite", unary<is_finite>},
      {"isinf", unary<is_inf>},
      {"isnan", unary<is_nan>},
      {"leaky_relu",
       [](Call& c) -> Value { return leaky_relu(c.input(), c.number("negative_slope")); }},
      {"less_equal", binary<less_equal>},
      {"less_than", binary<less>},
      {"log", unary<log>},
      {"log10", unary<log10>},
      {"log1p", unary<log1p>},
      {"log2", unary<log2>},
      {"log_softmax", [](Call& c) -> Value { return log_softmax(c.input(), c.integer("axis")); }},
      {"logical_and", logical<logical_and>},
      {"logical_not", [](Call& c) -> Value { return !cast(c.input(), boolean); }},
      {"logical_or", logical<logical_or>},
      {"logical_xor", logical<logical_xor>},
      {"logsigmoid", unary<log_sigmoid>},
      {"logsumexp", reduction<logsumexp>},
      {"max", reduction<max>},
      {"maximum", binary<maximum>},
      {"mean", reduction<mean>},
      {"min", reduction<min>},
      {"minimum", binary<minimum>},
      {"mish", convert_mish},
      {"multiply", binary<mul>},
      {"not_equal", binary<not_equal>},
      {"p_norm", convert_p_norm},
      {"pow", [](Call& c) -> Value { return pow(c.input(), literal(c.number("y"))); }},
      {"prod", reduction<prod>},
      {"reciprocal", unary<reciprocal>},
      {"relu", unary<relu>},
      {"relu6", unary<relu6>},
      {"remainder", binary<mod>},
      {"round", convert_round},
      {"rsqrt", unary<rsqrt>},
      {"scale", convert_scale},
      {"selu",
       [](Call& c) -> Value { return selu(c.input(), {c.number("alpha"), c.number("scale")}); }},
      {"sigmoid", unary<sigmoid>},
      {"sign", unary<sign>},
      {"silu", unary<silu>},
      {"sin", unary<sin>},
      {"sinh", unary<sinh>},
      {"softmax", [](Call& c) -> Value { return softmax(c.input(), c.integer("axis")); }},
      {"softplus", convert_softplus},
      {"softshrink",
       [](Call& c) -> Value { return soft_shrink(c.input(), c.number("threshold")); }},
      {"softsign", unary<softsign>},
      {"sqrt", unary<sqrt>},
      {"square", unary<square>},
      {"subtract", binary<sub>},
      {"sum", reduction<sum>},
      {"swish", unary<silu>},
      {"tan", unary<tan>},
      {"tanh", unary<tanh>},
      {"tanh_shrink", unary<tanh_shrink>},
      {"where", [](Call& c) -> Value { return where(c.input(0), c.input(1), c.input(2)); }},
  };
}

}  // namespace pullback::paddle
