#include <array>
#include <cstdint>
#include <numbers>

#include "core/dispatch.hpp"
#include "kernels/elementwise/activation_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/activation_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/math.hpp"
#include "kernels/simd/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

constexpr double density_at_zero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

// GELU and SiLU are x F(x), for a distribution function F. Their slope is F(x) + x F'(x).
template <class T>
struct Distribution {
  Vector<T> cumulative, density;
};

// F(-t) = F'(t) u P(u), for u = 3.5 / (t + 3.5). P is a fit of least relative error up to t = 14.5,
// where the result vanishes.
constexpr std::array<float, 9> mills_ratio = {0.2856561F,    0.286828849F,  0.253644672F,
                                              0.25167917F,   0.0714534731F, 0.161389609F,
                                              0.0400921642F, -0.143669443F, 0.0462396284F};

// t^2 + offset, where that is small. Rounding the square first would cost 60 ULP in the tail.
HWY_INLINE Vector<float> square_plus(Vector<float> t, Vector<float> offset) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(t, t, offset);
#else
  const hn::RebindToUnsigned<AllLanes<float>> words;
  const auto high = hn::And(t, hn::BitCast(AllLanes<float>(), hn::Set(words, 0xfffff000U)));
  return high * high + offset + (t - high) * (t + high);
#endif
}

HWY_INLINE Distribution<float> normal(Vector<float> x) {
  const AllLanes<float> d;
  // A NaN may be lost here, since the callers multiply by x.
  const auto t = hn::Min(hn::Abs(x), hn::Set(d, 14.5F));
  // exp(-t^2 / 2) = 2^n exp(-r / 2). The series carries 2^-64, so that the power stays in range.
  constexpr double rate = -std::numbers::log2e / 2;
  constexpr auto bell = math::exp2_series<float>(density_at_zero * 0x1p-64, rate);
  const auto shift = hn::Set(d, math::rounder<float> + math::exponent_bias<float> + 64);
  const auto shifted = hn::MulAdd(t * t, hn::Set(d, static_cast<float>(rate)), shift);
  const auto n = shifted - shift;
  const auto r = hn::MulAdd(n, hn::Set(d, 2 * math::Constants<float>::ln2[1]),
                            square_plus(t, n * hn::Set(d, 2 * math::Constants<float>::ln2[0])));
  const auto density =
      math::polynomial(d, r, bell) *
      math::power_of_two(d, hn::BitCast(hn::RebindToUnsigned<AllLanes<float>>(), shifted));
  const auto u = hn::Set(d, 3.5F) / (t + hn::Set(d, 3.5F));
  const auto tail = density * u * math::polynomial(d, u, mills_ratio);
  return {hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Set(d, 1) - tail), density};
}

HWY_INLINE Distribution<double> normal(Vector<double> x) {
  const AllLanes<double> d;
  const auto bell = math::exp(d, x * x * hn::Set(d, -0.5));
  const auto t = math::at_most(d, hn::Abs(x) * hn::Set(d, std::numbers::sqrt2 / 2), 28);
  const auto tail = hn::Set(d, 0.5) * math::scaled_erfc(d, t) * bell;
  return {hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Set(d, 1) - tail),
          bell * hn::Set(d, density_at_zero)};
}

// exp(-|x|). That of float may lose a NaN, and its series carries 2^-64 as the bell's does.
HWY_INLINE Vector<double> decay(Vector<double> x) {
  return math::exp(AllLanes<double>(), hn::Neg(hn::Abs(x)));
}
HWY_INLINE Vector<float> decay(Vector<float> x) {
  const AllLanes<float> d;
  constexpr double rate = -std::numbers::log2e;
  constexpr auto series = math::exp2_series<float>(0x1p-64, rate);
  const auto t = hn::Min(hn::Abs(x), hn::Set(d, -math::Constants<float>::exp_underflow));
  const auto shift = hn::Set(d, math::rounder<float> + math::exponent_bias<float> + 64);
  const auto shifted = hn::MulAdd(t, hn::Set(d, static_cast<float>(rate)), shift);
  const auto n = shifted - shift;
  const auto r = hn::MulAdd(n, hn::Set(d, math::Constants<float>::ln2[1]),
                            hn::MulAdd(n, hn::Set(d, math::Constants<float>::ln2[0]), t));
  return math::polynomial(d, r, series) *
         math::power_of_two(d, hn::BitCast(hn::RebindToUnsigned<AllLanes<float>>(), shifted));
}

template <class T>
HWY_INLINE Distribution<T> logistic(Vector<T> x) {
  const AllLanes<T> d;
  const auto one = hn::Set(d, 1);
  const auto small = decay(x);
  const auto sum = one + small;
  return {hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one) / sum, small / (sum * sum)};
}

// (1 + tanh(u)) / 2 = sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3). It is exactly 0 or 1
// beyond the limit, where the cube could overflow.
template <class T>
HWY_INLINE Distribution<T> nearly_normal(Vector<T> x) {
  const AllLanes<T> d;
  const auto linear = hn::Set(d, static_cast<T>(4 * density_at_zero));
  const auto limited = hn::Max(hn::Min(x, hn::Set(d, 30)), hn::Set(d, -30));
  const auto quadratic =
      limited * limited * hn::Set(d, static_cast<T>(4 * density_at_zero * 0.044715));
  const Distribution<T> inner = logistic<T>(limited * (linear + quadratic));
  return {inner.cumulative, inner.density * hn::MulAdd(quadratic, hn::Set(d, 3), linear)};
}

enum class Activation : std::uint8_t { gelu, tanh_gelu, silu, tanh, sigmoid };

template <class T, Activation activation>
HWY_INLINE Distribution<T> gate(Vector<T> x) {
  if constexpr (activation == Activation::gelu) return normal(x);
  if constexpr (activation == Activation::tanh_gelu) return nearly_normal<T>(x);
  if constexpr (activation == Activation::silu) return logistic<T>(x);
}

template <class T, Activation activation>
HWY_INLINE Vector<T> slope(Vector<T> at) {
  if constexpr (activation == Activation::tanh) {
    return math::tanh_slope(AllLanes<T>(), at);
  } else if constexpr (activation == Activation::sigmoid) {
    return math::sigmoid_slope(AllLanes<T>(), at);
  } else {
    const Distribution<T> of = gate<T, activation>(at);
    return hn::MulAdd(at, of.density, of.cumulative);
  }
}

template <class T, Activation activation>
HWY_FLATTEN void forward(const void* const* inputs, void* output, std::int64_t count) {
  const T* x = static_cast<const T*>(inputs[0]);
  map_interleaved<T>(count, static_cast<T*>(output), [=](auto part) HWY_ATTR {
    const auto at = part.load(x);
    return at * gate<T, activation>(at).cumulative;
  });
}

template <class T, Activation activation>
HWY_FLATTEN void backward(const void* const* inputs, void* output, std::int64_t count) {
  const T* dy = static_cast<const T*>(inputs[0]);
  const T* at = static_cast<const T*>(inputs[1]);
  map_interleaved<T>(count, static_cast<T*>(output), [=](auto part) HWY_ATTR {
    return part.load(dy) * slope<T, activation>(part.load(at));
  });
}

template <class T>
constexpr ActivationLoops loops{
    .gelu = forward<T, Activation::gelu>,
    .tanh_gelu = forward<T, Activation::tanh_gelu>,
    .silu = forward<T, Activation::silu>,
    .gelu_backward = backward<T, Activation::gelu>,
    .tanh_gelu_backward = backward<T, Activation::tanh_gelu>,
    .silu_backward = backward<T, Activation::silu>,
    .tanh_backward = backward<T, Activation::tanh>,
    .sigmoid_backward = backward<T, Activation::sigmoid>,
};

constexpr ActivationLoops tables[] = {loops<float>, loops<double>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(const ActivationLoops& activation_loops(DType dtype), tables,
                [dispatch_floating(dtype, []<class T>() { return sizeof(T) / 8; })])
