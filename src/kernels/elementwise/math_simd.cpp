#include <algorithm>
#include <cstdint>

#include "core/dispatch.hpp"
#include "kernels/elementwise/vector_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/math_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"
#include "kernels/simd/math.hpp"
#include "kernels/simd/rows.hpp"
#include "kernels/simd/trigonometry.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

enum class Function {
  exp,
  expm1,
  log,
  log1p,
  tanh,
  sigmoid,
  erf,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh
};

template <Function function, class D, class V>
HWY_INLINE V evaluate(D d, V x) {
  if constexpr (function == Function::exp) return math::exp(d, x);
  if constexpr (function == Function::expm1) return math::expm1(d, x);
  if constexpr (function == Function::log) return math::log(d, x);
  if constexpr (function == Function::log1p) return math::log1p(d, x);
  if constexpr (function == Function::tanh) return math::tanh(d, x);
  if constexpr (function == Function::sigmoid) return math::sigmoid(d, x);
  if constexpr (function == Function::erf) return math::erf(d, x);
  if constexpr (function == Function::sin) return math::sin(d, x);
  if constexpr (function == Function::cos) return math::cos(d, x);
  if constexpr (function == Function::tan) return math::tan(d, x);
  if constexpr (function == Function::asin) return math::asin(d, x);
  if constexpr (function == Function::acos) return math::acos(d, x);
  if constexpr (function == Function::atan) return math::atan(d, x);
  if constexpr (function == Function::sinh) return math::sinh(d, x);
  if constexpr (function == Function::cosh) return math::cosh(d, x);
}

template <class T, Function function>
HWY_NOINLINE void evaluate_vectors(const T* x, T* y, std::int64_t count) {
  const AllLanes<T> d;
  for (std::int64_t i = 0; i < count; i += lanes_of<AllLanes<T>>) {
    hn::StoreU(evaluate<function>(d, hn::LoadU(d, x + i)), d, y + i);
  }
}

// A lane costs as much as a vector here, so the tail is padded to one.
template <class T, Function function>
void math_loop(const void* const* inputs, void* output, std::int64_t count) {
  constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  const T* x = static_cast<const T*>(inputs[0]);
  T* y = static_cast<T*>(output);
  const std::int64_t tail = count % lanes;
  const std::int64_t whole = count - tail;
  evaluate_vectors<T, function>(x, y, whole);
  if (tail == 0) return;
  T padded[lanes] = {};
  std::copy_n(x + whole, tail, padded);
  evaluate_vectors<T, function>(padded, padded, lanes);
  std::copy_n(padded, tail, y + whole);
}

template <class T>
HWY_FLATTEN void atan2_loop(const void* const* inputs, void* output, std::int64_t count) {
  const T* y = static_cast<const T*>(inputs[0]);
  const T* x = static_cast<const T*>(inputs[1]);
  for_each_part<T>(0, count, [=](auto part) HWY_ATTR {
    part.store(math::atan2(AllLanes<T>(), part.load(y), part.load(x)), static_cast<T*>(output));
  });
}

template <class T>
constexpr MathLoops loops{
    .exp = math_loop<T, Function::exp>,
    .expm1 = math_loop<T, Function::expm1>,
    .log = math_loop<T, Function::log>,
    .log1p = math_loop<T, Function::log1p>,
    .tanh = math_loop<T, Function::tanh>,
    .sigmoid = math_loop<T, Function::sigmoid>,
    .erf = math_loop<T, Function::erf>,
    .sin = math_loop<T, Function::sin>,
    .cos = math_loop<T, Function::cos>,
    .tan = math_loop<T, Function::tan>,
    .asin = math_loop<T, Function::asin>,
    .acos = math_loop<T, Function::acos>,
    .atan = math_loop<T, Function::atan>,
    .sinh = math_loop<T, Function::sinh>,
    .cosh = math_loop<T, Function::cosh>,
    .atan2 = atan2_loop<T>,
};

constexpr MathLoops tables[] = {loops<float>, loops<double>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(const MathLoops& math_loops(DType dtype), tables,
                [dispatch_floating(dtype, []<class T>() { return sizeof(T) / 8; })])
