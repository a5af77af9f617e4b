// Elementary functions of float32 and float64 vectors, right over the whole range. Highway's own
// are right only inside stated ranges. Compiled once for each target.
#if defined(PULLBACK_SIMD_MATH) == defined(HWY_TARGET_TOGGLE)
#ifdef PULLBACK_SIMD_MATH
#undef PULLBACK_SIMD_MATH
#else
#define PULLBACK_SIMD_MATH
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE::math {

// The leading parts of ln 2 and of pi/2 are so short that their multiples are exact, with or
// without a fused multiply-add. Each series ends where its next term is below the precision.
template <class T>
struct Constants;

template <>
struct Constants<float> {
  static constexpr float ln2[] = {0x1.62e4p-1F, 0x1.7f7d1cp-20F};
  static constexpr float half_pi[] = {0x1.92p0F, 0x1.fb4p-12F, 0x1.4442d2p-24F};
  static constexpr float most_quadrants = 0x1p12F;
  static constexpr float exp_underflow = -104, exp_overflow = 89;
  static constexpr std::size_t exp_terms = 6, log_terms = 4, sine_terms = 5;
};

template <>
struct Constants<double> {
  static constexpr double ln2[] = {0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
  static constexpr double half_pi[] = {0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69};
  static constexpr double most_quadrants = 0x1p20;
  static constexpr double exp_underflow = -746, exp_overflow = 710;
  static constexpr std::size_t exp_terms = 12, log_terms = 10, sine_terms = 8;
};

template <class T>
inline constexpr int mantissa_bits = std::numeric_limits<T>::digits - 1;
template <class T>
inline constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;

// A number of moderate size plus this is rounded to an integer, which the sum's low bits hold.
template <class T>
inline constexpr T rounder = T{1.5} / std::numeric_limits<T>::epsilon();

// 1/first!, sign/(first + step)!, 1/(first + 2 step)!, ...
template <class T, std::size_t terms, int first, int step, int sign>
inline constexpr std::array<T, terms> taylor_series = [] {
  std::array<T, terms> series{};
  double denominator = 1;
  int factor = 1;
  for (std::size_t i = 0; i < terms; ++i, denominator *= sign) {
    while (factor < first + static_cast<int>(i) * step) denominator *= ++factor;
    series[i] = static_cast<T>(1 / denominator);
  }
  return series;
}();

// 2/3, 2/5, 2/7, ...: 2 atanh(s) = 2 s + s^3 (2/3 + 2/5 s^2 + ...).
template <class T>
inline constexpr auto atanh_series = [] {
  std::array<T, Constants<T>::log_terms> series{};
  for (std::size_t i = 0; i < series.size(); ++i) series[i] = 2 / static_cast<T>(2 * i + 3);
  return series;
}();

// The series of factor * 2^(rate r), for |rate r| <= 1/2. That of float is a fit of least relative
// error, 1.5 ULP, which saves two terms.
template <class T>
constexpr auto exp2_series(double factor, double rate = 1) {
  constexpr std::array fit = {1.0,           0.6931469775,   0.24022242,
                              0.05550733805, 0.009671518334, 0.001326472337};
  constexpr bool is_fitted = std::is_same_v<T, float>;
  std::array<T, is_fitted ? fit.size() : Constants<T>::exp_terms + 2> series{};
  for (std::size_t i = 0; i < series.size(); ++i) {
    series[i] = static_cast<T>(is_fitted ? factor * fit[i] : factor);
    factor *= is_fitted ? rate : rate * std::numbers::ln2 / static_cast<double>(i + 1);
  }
  return series;
}

// The coefficients start with the constant one.
template <class D, class V, class T, std::size_t terms>
HWY_INLINE V polynomial(D d, V x, const std::array<T, terms>& coefficients) {
  V sum = hn::Set(d, coefficients[terms - 1]);
#pragma GCC unroll 16
  for (std::size_t i = 2; i <= terms; ++i) {
    sum = hn::MulAdd(sum, x, hn::Set(d, coefficients[terms - i]));
  }
  return sum;
}

// NaN stays.
template <class D, class V>
HWY_INLINE V at_most(D d, V x, hn::TFromD<D> limit) {
  return hn::IfThenElse(hn::Gt(x, hn::Set(d, limit)), hn::Set(d, limit), x);
}

// 2^(k - exponent_bias), for the k in the low bits of each word.
template <class D, class Words>
HWY_INLINE hn::Vec<D> power_of_two(D d, Words biased) {
  return hn::BitCast(d, hn::ShiftLeft<mantissa_bits<hn::TFromD<D>>>(biased));
}

// Splits x into n ln 2 + r with |r| <= ln 2 / 2. Returns e^r - 1, and leaves n + offset in the
// low bits of `exponent`.
template <class D, class V, class Words, class T = hn::TFromD<D>>
HWY_INLINE V reduced_expm1(D d, V x, int offset, Words& exponent) {
  const V shift = hn::Set(d, rounder<T> + static_cast<T>(offset));
  const V shifted = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<T>), shift);
  exponent = hn::BitCast(hn::RebindToUnsigned<D>(), shifted);
  const V n = shifted - shift;
  V r = hn::NegMulAdd(n, hn::Set(d, Constants<T>::ln2[0]), x);
  r = hn::NegMulAdd(n, hn::Set(d, Constants<T>::ln2[1]), r);
  return hn::MulAdd(r * r, polynomial(d, r, taylor_series<T, Constants<T>::exp_terms, 2, 1, 1>), r);
}

template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V exp(D d, V x) {
  // Lanes that vanish are not computed, since underflow is slow and masks hold much -infinity.
  const auto vanishes = hn::Lt(x, hn::Set(d, Constants<T>::exp_underflow));
  x = hn::IfThenZeroElse(vanishes, at_most(d, x, Constants<T>::exp_overflow));
  hn::Vec<hn::RebindToUnsigned<D>> exponent;
  const V fraction = reduced_expm1(d, x, 2 * exponent_bias<T>, exponent) + hn::Set(d, 1);
  // 2^n may be out of range where the result is not, so it is applied in two halves.
  const auto half = hn::ShiftRight<1>(exponent);
  return hn::IfThenZeroElse(vanishes,
                            fraction * power_of_two(d, half) * power_of_two(d, exponent - half));
}

// e^x - 1 = 2 (2^(n-1) (e^r - 1) + 2^(n-1) - 1/2), for x from -50 to exp_overflow. Halving keeps
// the power finite, but drops a subnormal's last bit.
template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V bounded_expm1(D d, V x) {
  hn::Vec<hn::RebindToUnsigned<D>> exponent;
  const V fraction = reduced_expm1(d, x, exponent_bias<T> - 1, exponent);
  const V power = power_of_two(d, exponent);
  const V half = hn::MulAdd(power, fraction, power - hn::Set(d, T{0.5}));
  return half + half;
}

// For a function that is x + O(x^2): x itself where that is exact, signed zeros included.
template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V identity_near_zero(D d, V x, V elsewhere) {
  const V tiny = hn::Set(d, std::numeric_limits<T>::epsilon() / 4);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), tiny), x, elsewhere);
}

template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V expm1(D d, V x) {
  const V bounded = hn::Neg(at_most(d, hn::Neg(at_most(d, x, Constants<T>::exp_overflow)), 50));
  return identity_near_zero(d, x, bounded_expm1(d, bounded));
}

// tanh |x| = (e^2|x| - 1) / (e^2|x| + 1), which rounds to 1 before |x| = 20.
template <class D, class V>
HWY_INLINE V tanh(D d, V x) {
  const V size = at_most(d, hn::Abs(x), 20);
  const V grown = bounded_expm1(d, size + size);
  return identity_near_zero(d, x, hn::CopySign(grown / (grown + hn::Set(d, 2)), x));
}

// 1 / (1 + e^-x), or e^x / (1 + e^x) for negative x, so that nothing overflows.
template <class D, class V>
HWY_INLINE V sigmoid(D d, V x) {
  const V one = hn::Set(d, 1);
  const V small = exp(d, hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one) / (one + small);
}

// The derivatives of sigmoid and tanh at x. From their results, they would vanish once those round
// to 1.
template <class D, class V>
HWY_INLINE V sigmoid_slope(D d, V x) {
  const V small = exp(d, hn::Neg(hn::Abs(x)));
  const V sum = hn::Set(d, 1) + small;
  return small / (sum * sum);
}
template <class D, class V>
HWY_INLINE V tanh_slope(D d, V x) {
  return hn::Set(d, 4) * sigmoid_slope(d, x + x);
}

// log x + correction, with x = 2^n (1 + f) and 1 + f between sqrt(1/2) and sqrt(2).
template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V corrected_log(D d, V x, V correction) {
  using Limits = std::numeric_limits<T>;
  const hn::RebindToUnsigned<D> words;
  const V one = hn::Set(d, 1);
  const auto subnormal = hn::Lt(x, hn::Set(d, Limits::min()));
  const auto bits =
      hn::BitCast(words, x * hn::IfThenElse(subnormal, hn::Set(d, 1 / Limits::epsilon()), one));
  const auto lowest = hn::BitCast(words, hn::Set(d, std::numbers::sqrt2_v<T> / 2));
  const auto one_bits = hn::BitCast(words, one);
  const auto exponent = hn::ShiftRight<mantissa_bits<T>>(bits + (one_bits - lowest));
  const V f = hn::BitCast(d, bits + one_bits - hn::ShiftLeft<mantissa_bits<T>>(exponent)) - one;
  const V n = hn::Or(hn::BitCast(d, exponent), hn::Set(d, rounder<T>)) -
              hn::Set(d, rounder<T> + exponent_bias<T>) -
              hn::IfThenElseZero(subnormal, hn::Set(d, mantissa_bits<T>));

  // log(1 + f) = 2 atanh(s) for s = f / (2 + f), and 2 s = f - s f leaves the leading term exact.
  const V s = f / (f + hn::Set(d, 2));
  const V square = s * s;
  const V deficit = hn::NegMulAdd(square, polynomial(d, square, atanh_series<T>), f);
  const V low = hn::MulAdd(n, hn::Set(d, Constants<T>::ln2[1]), correction);
  V y = hn::MulAdd(n, hn::Set(d, Constants<T>::ln2[0]), f + hn::NegMulAdd(s, deficit, low));

  y = hn::IfThenElse(hn::Lt(x, hn::Set(d, Limits::infinity())), y, x);
  y = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -Limits::infinity()), y);
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Set(d, Limits::quiet_NaN()), y);
}

template <class D, class V>
HWY_INLINE V log(D d, V x) {
  return corrected_log(d, x, hn::Zero(d));
}

// log(sum + lost) = log(sum) + lost / sum, where `lost` is what rounding took from 1 + x.
template <class D, class V>
HWY_INLINE V log1p(D d, V x) {
  const V one = hn::Set(d, 1);
  const V sum = one + x;
  return identity_near_zero(d, x, corrected_log(d, sum, (x - (sum - one)) / sum));
}

// Replaces the chosen lanes of y by `function` of those of x.
template <class D, class V, class Mask, class T = hn::TFromD<D>>
HWY_NOINLINE V patch_lanes(D d, Mask chosen, V x, V y, double (*function)(double)) {
  T arguments[lanes_of<D>];
  hn::StoreU(hn::IfThenElseZero(chosen, x), d, arguments);
  for (T& argument : arguments) argument = static_cast<T>(function(argument));
  return hn::IfThenElse(chosen, hn::LoadU(d, arguments), y);
}

// sin(x + quarter_turns pi/2), with x = n pi/2 + r and |r| <= pi/4. The sine and the cosine of one
// x differ only in the last steps, so a compiler shares the rest.
template <int quarter_turns, class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V turned_sine(D d, V x, double (*exact)(double)) {
  const hn::RebindToUnsigned<D> words;
  const V shift = hn::Set(d, rounder<T>);
  const V shifted = hn::MulAdd(x, hn::Set(d, 2 * std::numbers::inv_pi_v<T>), shift);
  const V n = shifted - shift;
  V r = x;
#pragma GCC unroll 3
  for (const T part : Constants<T>::half_pi) r = hn::NegMulAdd(n, hn::Set(d, part), r);

  constexpr std::size_t terms = Constants<T>::sine_terms;
  const V square = r * r;
  const V sine =
      hn::NegMulAdd(r * square, polynomial(d, square, taylor_series<T, terms, 3, 2, -1>), r);
  const V cosine = hn::NegMulAdd(square, polynomial(d, square, taylor_series<T, terms, 2, 2, -1>),
                                 hn::Set(d, 1));
  const auto quadrant = hn::BitCast(words, shifted) + hn::Set(words, quarter_turns);
  const auto odd = hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(words, 1)));
  const auto sign = hn::ShiftLeft<8 * sizeof(T) - 1>(hn::ShiftRight<1>(quadrant));
  const V y = hn::Xor(hn::IfThenElse(odd, cosine, sine), hn::BitCast(d, sign));

  // The parts of pi/2 are too few for a huge x, and for one that all but equals a multiple.
  const V quadrants = hn::Abs(n);
  const V least_remainder = quadrants * hn::Set(d, 2 * std::numeric_limits<T>::epsilon());
  const auto hard = hn::Or(hn::Gt(quadrants, hn::Set(d, Constants<T>::most_quadrants)),
                           hn::Lt(hn::Abs(r), least_remainder));
  return hn::AllFalse(d, hard) ? y : patch_lanes(d, hard, x, y, exact);
}

template <class D, class V>
HWY_INLINE V sin(D d, V x) {
  return identity_near_zero(d, x, turned_sine<0>(d, x, std::sin));
}

template <class D, class V>
HWY_INLINE V cos(D d, V x) {
  return turned_sine<1>(d, x, std::cos);
}

// Least-squares fits at Chebyshev nodes: erf(x)/x - 1 in x^2 up to x = 1, and log erfc(x) in
// x - 1 from there to 4, where erf rounds to 1, weighted by erfc.
inline constexpr std::array<float, 7> erf_near_zero = {0.12837917F,   -0.3761263F,  0.11283618F,
                                                       -0.026855124F, 0.005190726F, -0.0008030654F,
                                                       7.919902e-05F};
inline constexpr std::array<float, 7> erf_tail = {-1.8496056F,   -2.6389654F, -0.84313035F,
                                                  -0.041461717F, 0.00983396F, -0.0017888192F,
                                                  0.00017669967F};

// Interpolants at Chebyshev nodes for double: erf(x)/x - 1 in x^2 up to x = 1, and
// (x + 4) e^(x^2) erfc(x) in (x - 4) / (x + 4) up to x = 28, where erfc vanishes.
inline constexpr std::array<double, 12> wide_erf_near_zero = {
    0.12837916709551256,     -0.37612638903183543,   0.11283791670945006,
    -0.02686617064323777,    0.0052239776071164225,  -0.0008548325975389692,
    0.00012055294904839707,  -1.492473690741966e-05, 1.6447424703317362e-06,
    -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
inline constexpr std::array<double, 23> wide_erf_tail = {
    1.095995661000491,       -0.9765487290808821,    0.7732087022652374,
    -0.5408538313132201,     0.33085158787798813,    -0.17401093724044453,
    0.07638151490987771,     -0.02637005333230321,   0.0061120556492774555,
    -0.00028095893558087193, -0.0004550526455639654, 0.00017681319046764806,
    -3.635296646587849e-06,  -1.886213507131139e-05, 4.694619976583313e-06,
    1.4268525380407012e-06,  -8.46291501725211e-07,  -7.900030007324783e-08,
    1.2397022621920958e-07,  3.3863100022513686e-09, -1.5213206819950384e-08,
    -6.36903746253068e-10,   9.084541771213907e-10};

// e^(x^2) erfc(x), for a double from 0 to 28.
template <class D, class V>
HWY_INLINE V scaled_erfc(D d, V x) {
  const V sum = x + hn::Set(d, 4);
  return polynomial(d, (x - hn::Set(d, 4)) / sum, wide_erf_tail) / sum;
}

template <class D, class V>
HWY_INLINE V erf(D d, V x) {
  if constexpr (std::is_same_v<hn::TFromD<D>, double>) {
    const V one = hn::Set(d, 1);
    const V size = at_most(d, hn::Abs(x), 6);
    const V square = size * size;
    const V near = hn::MulAdd(size, polynomial(d, square, wide_erf_near_zero), size);
    const V far = hn::NegMulAdd(exp(d, hn::Neg(square)), scaled_erfc(d, size), one);
    return hn::CopySign(hn::IfThenElse(hn::Lt(size, one), near, far), x);
  } else {
    const V one = hn::Set(d, 1);
    const V size = at_most(d, hn::Abs(x), 4);
    const V near = hn::MulAdd(size, polynomial(d, size * size, erf_near_zero), size);
    hn::Vec<hn::RebindToUnsigned<D>> exponent;
    const V fraction =
        reduced_expm1(d, polynomial(d, size - one, erf_tail), exponent_bias<float>, exponent);
    const V power = power_of_two(d, exponent);
    const V far = one - hn::MulAdd(power, fraction, power);
    return hn::CopySign(hn::IfThenElse(hn::Lt(size, one), near, far), x);
  }
}

}  // namespace pullback::kernels::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
