#include <cstdint>
#include <type_traits>

#include "core/dispatch.hpp"
#include "kernels/elementwise/vector_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/arithmetic_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"
#include "kernels/simd/rounding.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

enum class Unary { neg, abs, sign, sqrt, floor, ceil, trunc, round, relu };
enum class Binary { add, sub, mul, div, maximum, minimum, relu_backward };
enum class Comparison { equal, not_equal, less, less_equal };

template <Unary op, class D, class V>
HWY_INLINE V apply(D d, V x) {
  if constexpr (op == Unary::neg) return hn::Neg(x);
  if constexpr (op == Unary::abs) return hn::Abs(x);
  if constexpr (op == Unary::sign) {
    const V unit = hn::IfThenElse(hn::IsNaN(x), x, hn::CopySign(hn::Set(d, 1), x));
    return hn::IfThenZeroElse(hn::Eq(x, hn::Zero(d)), unit);
  }
  if constexpr (op == Unary::sqrt) return hn::Sqrt(x);
  // Highway's portable Floor and Ceil lose the sign of a zero.
  if constexpr (op == Unary::floor) return hn::CopySign(hn::Floor(x), x);
  if constexpr (op == Unary::ceil) return hn::CopySign(hn::Ceil(x), x);
  if constexpr (op == Unary::trunc) return hn::Trunc(x);
  if constexpr (op == Unary::round) return round_to_even(d, x);
  if constexpr (op == Unary::relu) return hn::IfThenZeroElse(hn::Le(x, hn::Zero(d)), x);
}

template <Binary op, class D, class V>
HWY_INLINE V apply([[maybe_unused]] D d, V a, V b) {
  if constexpr (op == Binary::add) return a + b;
  if constexpr (op == Binary::sub) return a - b;
  if constexpr (op == Binary::mul) return a * b;
  if constexpr (op == Binary::div) return a / b;
  if constexpr (op == Binary::maximum) return first_maximum(a, b);
  if constexpr (op == Binary::minimum) return first_minimum(a, b);
  if constexpr (op == Binary::relu_backward) return hn::IfThenZeroElse(hn::Le(b, hn::Zero(d)), a);
}

template <Comparison op, class V>
HWY_INLINE auto compare(V a, V b) {
  if constexpr (op == Comparison::equal) return hn::Eq(a, b);
  // Highway's Ne is false for NaN on some targets.
  if constexpr (op == Comparison::not_equal) return hn::Not(hn::Eq(a, b));
  if constexpr (op == Comparison::less) return hn::Lt(a, b);
  if constexpr (op == Comparison::less_equal) return hn::Le(a, b);
}

template <class T, Unary op>
void unary_loop(const void* const* inputs, void* output, std::int64_t count) {
  const T* x = static_cast<const T*>(inputs[0]);
  T* y = static_cast<T*>(output);
  for_each_vector<T>(count, [=](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(apply<op>(d, hn::LoadU(d, x + i)), d, y + i);
  });
}

template <class T, Binary op>
void binary_loop(const void* const* inputs, void* output, std::int64_t count) {
  const T* a = static_cast<const T*>(inputs[0]);
  const T* b = static_cast<const T*>(inputs[1]);
  T* y = static_cast<T*>(output);
  for_each_vector<T>(count, [=](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(apply<op>(d, hn::LoadU(d, a + i), hn::LoadU(d, b + i)), d, y + i);
  });
}

template <class T, Comparison op>
void comparison_loop(const void* const* inputs, void* output, std::int64_t count) {
  const T* a = static_cast<const T*>(inputs[0]);
  const T* b = static_cast<const T*>(inputs[1]);
  auto* y = static_cast<std::uint8_t*>(output);
  for_each_vector<T>(count, [=](auto d, std::int64_t i) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> words;
    const hn::Rebind<std::uint8_t, decltype(d)> bytes;
    const auto holds = hn::RebindMask(words, compare<op>(hn::LoadU(d, a + i), hn::LoadU(d, b + i)));
    hn::StoreU(hn::TruncateTo(bytes, hn::IfThenElseZero(holds, hn::Set(words, 1))), bytes, y + i);
  });
}

template <class D>
HWY_INLINE auto load_is_false(D d, const std::uint8_t* condition) {
  const hn::RebindToUnsigned<D> words;
  const auto widened = hn::PromoteTo(hn::Rebind<std::uint32_t, D>(),
                                     hn::LoadU(hn::Rebind<std::uint8_t, D>(), condition));
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    return hn::RebindMask(d, hn::Eq(widened, hn::Zero(words)));
  } else {
    return hn::RebindMask(d, hn::Eq(hn::PromoteTo(words, widened), hn::Zero(words)));
  }
}

template <class T>
void where_loop(const void* const* inputs, void* output, std::int64_t count) {
  const auto* condition = static_cast<const std::uint8_t*>(inputs[0]);
  const T* a = static_cast<const T*>(inputs[1]);
  const T* b = static_cast<const T*>(inputs[2]);
  T* y = static_cast<T*>(output);
  for_each_vector<T>(count, [=](auto d, std::int64_t i) HWY_ATTR {
    const auto is_false = load_is_false(d, condition + i);
    hn::StoreU(hn::IfThenElse(is_false, hn::LoadU(d, b + i), hn::LoadU(d, a + i)), d, y + i);
  });
}

template <class T>
constexpr ArithmeticLoops loops{
    .add = binary_loop<T, Binary::add>,
    .sub = binary_loop<T, Binary::sub>,
    .mul = binary_loop<T, Binary::mul>,
    .div = binary_loop<T, Binary::div>,
    .maximum = binary_loop<T, Binary::maximum>,
    .minimum = binary_loop<T, Binary::minimum>,
    .neg = unary_loop<T, Unary::neg>,
    .abs = unary_loop<T, Unary::abs>,
    .sign = unary_loop<T, Unary::sign>,
    .sqrt = unary_loop<T, Unary::sqrt>,
    .floor = unary_loop<T, Unary::floor>,
    .ceil = unary_loop<T, Unary::ceil>,
    .trunc = unary_loop<T, Unary::trunc>,
    .round = unary_loop<T, Unary::round>,
    .relu = unary_loop<T, Unary::relu>,
    .relu_backward = binary_loop<T, Binary::relu_backward>,
    .equal = comparison_loop<T, Comparison::equal>,
    .not_equal = comparison_loop<T, Comparison::not_equal>,
    .less = comparison_loop<T, Comparison::less>,
    .less_equal = comparison_loop<T, Comparison::less_equal>,
    .where = where_loop<T>,
};

constexpr ArithmeticLoops tables[] = {loops<float>, loops<double>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(const ArithmeticLoops& arithmetic_loops(DType dtype), tables,
                [dispatch_floating(dtype, []<class T>() { return sizeof(T) / 8; })])
