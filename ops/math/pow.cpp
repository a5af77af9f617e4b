#include <cmath>
#include <utility>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var pow(const Operand& a, const Operand& b) { return apply_op("pow", {a, b}); }

namespace ops::pow_op {
namespace {

constexpr int largest_unrolled_power = 8;

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::pow(base, exponent);
  } else {
    // Only 1 and -1 have integer reciprocals, and for them the exponent's parity decides.
    if (std::cmp_less(exponent, 0) && base != 1 && std::cmp_not_equal(base, -1)) return 0;
    std::uint64_t result = 1;
    std::uint64_t factor = wrapping(base);
    for (std::uint64_t bits = wrapping(exponent); bits != 0; bits /= 2, factor *= factor) {
      if (bits % 2 == 1) result *= factor;
    }
    return static_cast<T>(result);
  }
}

Var by_squaring(Var x, int exponent) {
  if (exponent == 1) return x;
  return exponent % 2 == 0 ? square(by_squaring(x, exponent / 2))
                           : by_squaring(x, exponent - 1) * x;
}

// da = b a^(b-1) and db = a^b log(a). Where a = 0 makes either 0 * inf, its limit is 0.
Gradients vjp(const Backward& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const auto base_unless = [&](Var is_flat) { return where(equal(a, 0) & is_flat, 1, a); };
  const Var base = literal_of(b).value_or(0) != 0 ? a : base_unless(equal(b, 0));
  return {op.grad() * b * pow(base, b - 1),
          op.needs(1) ? op.grad() * op.output() * log(base_unless(b >= 0)) : Var()};
}

Loop loop(const Node& op) {
  return numeric_loop(op, [](auto a, auto b) { return power(a, b); });
}

// The exponent, if it is one number that does not broadcast the base.
std::optional<double> sole_exponent(const Node& op) {
  return op.input().shape() == op.output().shape() ? literal_of(op.input(1)) : std::nullopt;
}

Results simplify(const Rewrite& op) {
  const Var a = op.input(0);
  const std::optional<double> b = sole_exponent(op);
  if (!b || *b != std::trunc(*b) || std::abs(*b) > largest_unrolled_power) return {};
  if (*b < 0 && !is_floating(a.dtype())) return {};
  // A half type would round at every product, so longer chains wait until it is widened.
  if (is_half(a.dtype()) && (*b < 0 || *b > 3)) return {};
  if (*b == 0) return {ones_like(a)};
  return {by_squaring(*b > 0 ? a : reciprocal(a), static_cast<int>(std::abs(*b)))};
}

std::optional<Dim> contents(const Shape& x) {
  if (!x[1].is_constant() || x[1].value() < 0 || x[1].value() > 63) return {};
  return element_count(Shape(x[1].value(), x[0]));
}

Samples samples(Sampler& make) {
  Samples all = binary_samples(make, 0.5, 2);
  for (const double exponent : {0.0, 0.5, -0.5, 2.0, -3.0, 7.0})
    all.push_back({{make.floats({5}, 0.6, 1.5), Tensor::scalar(exponent)}});
  all.push_back({{make.integers({9}, -3, 3, int32), make.integers({9}, -2, 5, int32)}});
  return all;
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "pow",
          .summary = "a to the power b. For integers, a negative power is truncated.",
          .inputs = {{"a"}, {"b"}},
          .domain = Domain::numeric,
          .vjp = vjp,
          .loop = loop,
          .simplify = simplify,
          .samples = samples,
      },
      contents);
}

}  // namespace ops::pow_op
}  // namespace pullback
