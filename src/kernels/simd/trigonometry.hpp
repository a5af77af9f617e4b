// Inverse trigonometric and hyperbolic functions of float32 and float64 vectors, right over the
// whole range. Compiled once for each target.
#if defined(PULLBACK_SIMD_TRIGONOMETRY) == defined(HWY_TARGET_TOGGLE)
#ifdef PULLBACK_SIMD_TRIGONOMETRY
#undef PULLBACK_SIMD_TRIGONOMETRY
#else
#define PULLBACK_SIMD_TRIGONOMETRY
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/simd/math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE::math {

// Interpolants at Chebyshev nodes of (atan(z) / z - 1) / z^2 in z^2, up to z = tan(pi / 8).
template <class T>
inline constexpr std::array<T, 5> arctangent_series = {-0.333333318F, 0.199995402F, -0.142639464F,
                                                       0.107436316F, -0.0645159726F};
template <>
inline constexpr std::array<double, 11> arctangent_series<double> = {
    -0.3333333333333333,  0.19999999999995513, -0.1428571428466518,  0.11111111015146714,
    -0.0909090457366906,  0.07692183087342026, -0.06664509989818045, 0.058581362519061465,
    -0.05085383488842831, 0.03922974453661223, -0.019174543572021332};

// The angle of (x, y), for a sum of their sizes that is finite. It is k pi / 4 + atan(z), for the k
// that makes z smallest.
template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V angle(D d, V y, V x) {
  const V zero = hn::Zero(d), one = hn::Set(d, 1);
  const V rise = hn::Abs(y), run = hn::Abs(x);
  const V eighth = hn::Set(d, std::numbers::sqrt2_v<T> - 1);
  const auto is_flat = hn::Le(rise, eighth * run);
  const auto is_steep = hn::Lt(run, eighth * rise);
  const auto pick = [&](V flat, V between, V steep) HWY_ATTR {
    return hn::IfThenElse(is_flat, flat, hn::IfThenElse(is_steep, steep, between));
  };
  const V divisor = pick(run, rise + run, rise);
  V z = pick(rise, rise - run, hn::Neg(run)) / hn::IfThenElse(hn::Eq(divisor, zero), one, divisor);
  V k = pick(zero, one, hn::Set(d, 2));
  const auto is_left = hn::Lt(hn::CopySign(one, x), zero);
  k = hn::IfThenElse(is_left, hn::Set(d, 4) - k, k);
  z = hn::IfThenElse(is_left, hn::Neg(z), z);
  const V square = z * z;
  constexpr auto& half_pi = Constants<T>::half_pi;
  const V low = hn::MulAdd(z * square, polynomial(d, square, arctangent_series<T>),
                           k * hn::Set(d, (half_pi[1] + half_pi[2]) / 2));
  return hn::CopySign(hn::MulAdd(k, hn::Set(d, half_pi[0] / 2), z) + low, y);
}

template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V atan2(D d, V y, V x) {
  using Limits = std::numeric_limits<T>;
  const V one = hn::Set(d, 1);
  const auto is_above = [&](V v, T limit)
                            HWY_ATTR { return hn::Gt(hn::Abs(v), hn::Set(d, limit)); };
  const auto either_above = [&](T limit)
                                HWY_ATTR { return hn::Or(is_above(x, limit), is_above(y, limit)); };
  // Huge sizes could not be added, nor subnormal ones compared. Infinity leaves only its direction.
  const V scale =
      hn::IfThenElse(either_above(Limits::max() / 2), hn::Set(d, T{0.5}),
                     hn::IfThenElse(either_above(1), one, hn::Set(d, 1 / Limits::epsilon())));
  const V factor = hn::IfThenZeroElse(either_above(Limits::max()), scale);
  const auto scaled = [&](V v) HWY_ATTR {
    return hn::IfThenElse(is_above(v, Limits::max()), hn::CopySign(one, v), v * factor);
  };
  return angle(d, scaled(y), scaled(x));
}

template <class D, class V>
HWY_INLINE V atan(D d, V x) {
  return angle(d, x, hn::Set(d, 1));
}

// The cosine that goes with a sine, or NaN.
template <class D, class V>
HWY_INLINE V other_side(D d, V x) {
  return hn::Sqrt((hn::Set(d, 1) - x) * (hn::Set(d, 1) + x));
}

template <class D, class V>
HWY_INLINE V asin(D d, V x) {
  return angle(d, x, other_side(d, x));
}

template <class D, class V>
HWY_INLINE V acos(D d, V x) {
  return angle(d, other_side(d, x), x);
}

template <class D, class V>
HWY_INLINE V tan(D d, V x) {
  return sin(d, x) / cos(d, x);
}

// Where e^|x| is about to overflow, half of it may not.
template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V unless_huge(D d, V x, V y, double (*exact)(double)) {
  const auto is_huge = hn::Gt(hn::Abs(x), hn::Set(d, Constants<T>::exp_overflow - 1));
  return hn::AllFalse(d, is_huge) ? y : patch_lanes(d, is_huge, x, y, exact);
}

template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V sinh(D d, V x) {
  const V grown = bounded_expm1(d, at_most(d, hn::Abs(x), Constants<T>::exp_overflow));
  const V size = hn::Set(d, T{0.5}) * (grown + grown / (grown + hn::Set(d, 1)));
  return unless_huge(d, x, identity_near_zero(d, x, hn::CopySign(size, x)), std::sinh);
}

template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V cosh(D d, V x) {
  const V half = hn::Set(d, T{0.5});
  const V power = exp(d, hn::Abs(x));
  return unless_huge(d, x, hn::MulAdd(half, power, half / power), std::cosh);
}

}  // namespace pullback::kernels::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
