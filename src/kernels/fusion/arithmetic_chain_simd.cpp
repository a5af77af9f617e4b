#include "kernels/fusion/arithmetic_chain.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fusion/arithmetic_chain_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using D = AllLanes<float>;
using V = hn::Vec<D>;
constexpr std::int32_t lanes = lanes_of<D>;
constexpr std::int32_t registers = 8;
constexpr std::int32_t block = registers * lanes;
static_assert(block <= longest_chain_block);

template <class Body>
HWY_INLINE void for_each_register(V (&accumulator)[registers], const Body& body) {
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < registers; ++i) body(accumulator[i], i * lanes);
}

HWY_INLINE V where_positive(V value, V x) {
  return hn::IfThenZeroElse(hn::Le(x, hn::Zero(D())), value);
}

std::int64_t run_chain(std::span<const ChainStep> steps, const void* const* values,
                       std::int32_t count) {
  V accumulator[registers];
  for_each_register(accumulator, [](V& a, std::int64_t) HWY_ATTR { a = hn::Zero(D()); });
  std::int32_t first = 0;
  for (; first + block <= count; first += block) {
    const auto address = [&](ChainStep::Operand operand) {
      return static_cast<float*>(const_cast<void*>(values[operand.value])) + (first & operand.mask);
    };
    for (const ChainStep& step : steps) {
      const auto map = [&](const auto& function) HWY_ATTR __attribute__((always_inline)) {
        for_each_register(accumulator, [&](V& a, std::int64_t) HWY_ATTR { a = function(a); });
      };
      const auto combine = [&](ChainStep::Operand operand, const auto& function) HWY_ATTR
          __attribute__((always_inline)) {
            const float* const b = address(operand);
            for_each_register(accumulator, [&](V& a, std::int64_t i) HWY_ATTR {
              a = function(a, hn::LoadU(D(), b + i));
            });
          };
      if (step.load.value >= 0) combine(step.load, [](V, V b) HWY_ATTR { return b; });
      const ChainStep::Operand other = step.other;
      switch (step.operation) {
        using enum ChainStep::Operation;
        case add: combine(other, [](V a, V b) HWY_ATTR { return a + b; }); break;
        case sub: combine(other, [](V a, V b) HWY_ATTR { return a - b; }); break;
        case reverse_sub: combine(other, [](V a, V b) HWY_ATTR { return b - a; }); break;
        case mul: combine(other, [](V a, V b) HWY_ATTR { return a * b; }); break;
        case div: combine(other, [](V a, V b) HWY_ATTR { return a / b; }); break;
        case reverse_div: combine(other, [](V a, V b) HWY_ATTR { return b / a; }); break;
        case maximum: combine(other, [](V a, V b) HWY_ATTR { return first_maximum(a, b); }); break;
        case reverse_maximum:
          combine(other, [](V a, V b) HWY_ATTR { return first_maximum(b, a); });
          break;
        case minimum: combine(other, [](V a, V b) HWY_ATTR { return first_minimum(a, b); }); break;
        case reverse_minimum:
          combine(other, [](V a, V b) HWY_ATTR { return first_minimum(b, a); });
          break;
        case relu_backward:
          combine(other, [](V a, V b) HWY_ATTR { return where_positive(a, b); });
          break;
        case reverse_relu_backward:
          combine(other, [](V a, V b) HWY_ATTR { return where_positive(b, a); });
          break;
        case neg: map([](V a) HWY_ATTR { return hn::Neg(a); }); break;
        case abs: map([](V a) HWY_ATTR { return hn::Abs(a); }); break;
        case sqrt: map([](V a) HWY_ATTR { return hn::Sqrt(a); }); break;
        case relu: map([](V a) HWY_ATTR { return where_positive(a, a); }); break;
      }
      if (step.store.value < 0) continue;
      float* const target = address(step.store);
      for_each_register(accumulator,
                        [&](V& a, std::int64_t i) HWY_ATTR { hn::StoreU(a, D(), target + i); });
    }
  }
  return first;
}

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(ChainRunner chain_runner(), run_chain)
