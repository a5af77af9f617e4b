#include <algorithm>

#include "kernels/fusion/arithmetic_chain.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fusion/arithmetic_chain_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"
#include "kernels/simd/rounding.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using enum ChainStep::Operation;

template <ChainStep::Operation operation, class D, class V>
HWY_INLINE V apply(D d, V a, V b, V factor) {
  if constexpr (operation == load) return b;
  if constexpr (operation == add) return a + b;
  if constexpr (operation == sub) return a - b;
  if constexpr (operation == reverse_sub) return b - a;
  if constexpr (operation == mul) return a * b;
  if constexpr (operation == div) return a / b;
  if constexpr (operation == reverse_div) return b / a;
  if constexpr (operation == maximum) return first_maximum(a, b);
  if constexpr (operation == reverse_maximum) return first_maximum(b, a);
  if constexpr (operation == minimum) return first_minimum(a, b);
  if constexpr (operation == reverse_minimum) return first_minimum(b, a);
  if constexpr (operation == relu_backward) return hn::IfThenZeroElse(hn::Le(b, hn::Zero(d)), a);
  if constexpr (operation == reverse_relu_backward)
    return hn::IfThenZeroElse(hn::Le(a, hn::Zero(d)), b);
  if constexpr (operation == add_multiple) return a + factor * b;
  if constexpr (operation == sub_multiple) return a - factor * b;
  if constexpr (operation == neg) return hn::Neg(a);
  if constexpr (operation == abs) return hn::Abs(a);
  if constexpr (operation == sqrt) return hn::Sqrt(a);
  if constexpr (operation == relu) return hn::IfThenZeroElse(hn::Le(a, hn::Zero(d)), a);
  if constexpr (operation == ChainStep::Operation::round) return round_to_even(d, a);
  if constexpr (operation == square) return a * a;
}

// Two halves of so many vectors. In a short block they overlap and compute some elements twice. A
// step loads them all before another stores any, so that is right in place too.
template <class D, int registers>
struct Accumulator {
  using T = hn::TFromD<D>;
  static constexpr std::int64_t lanes = lanes_of<D>, block = registers * lanes;
  static_assert(block * sizeof(T) <= chain_block_bytes);

  // GCC compiles an implicit constructor for no SIMD target, and NEON's vectors need theirs.
  HWY_INLINE Accumulator() {
#pragma GCC unroll 16
    for (auto& vector : vectors) vector = hn::Zero(D());
  }

  HWY_INLINE T* address(std::size_t value) const {
    return static_cast<T*>(const_cast<void*>(values[value]));
  }

  template <ChainStep::Operation operation, bool is_scalar = false>
  HWY_INLINE void run(ChainStep step) {
    const D d;
    constexpr bool scales = operation == add_multiple || operation == sub_multiple;
    constexpr bool has_vectors = !is_scalar && (operation <= sub_multiple || operation == store);
    const auto factor = scales ? hn::Set(d, *address(step.factor)) : hn::Zero(d);
    const auto scalar = is_scalar ? hn::Set(d, *address(step.value)) : hn::Zero(d);
    T* const low = has_vectors ? address(step.value) + (first & step.mask) : nullptr;
    T* high = has_vectors ? low - (overlap & step.mask) : nullptr;
    // Or GCC computes each address of the upper half anew, from the overlap.
    if constexpr (has_vectors) asm("" : "+r"(high));
#pragma GCC unroll 16
    for (int i = 0; i < registers; ++i) {
      if constexpr (has_vectors) {
        T* const place = (2 * i < registers ? low : high) + i * lanes;
        if constexpr (operation == store) {
          hn::StoreU(vectors[i], d, place);
        } else {
          vectors[i] = apply<operation>(d, vectors[i], hn::LoadU(d, place), factor);
        }
      } else {
        vectors[i] = apply<operation>(d, vectors[i], scalar, factor);
      }
    }
  }

  hn::Vec<D> vectors[registers];
  const void* const* values = nullptr;
  std::int64_t first = 0, overlap = 0;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#undef PULLBACK_STEP
#define PULLBACK_STEP(operation, is_scalar)                \
  case ChainStep::code_of(operation, is_scalar):           \
    accumulator.template run<operation, is_scalar>(*step); \
    continue;
#undef PULLBACK_STEPS
#define PULLBACK_STEPS(operation) PULLBACK_STEP(operation, false) PULLBACK_STEP(operation, true)
// NOLINTEND(bugprone-macro-parentheses)

// The last block may be short, by up to half.
template <class D, int registers>
HWY_NOINLINE HWY_FLATTEN void run_blocks(const ChainStep* steps, const void* const* values,
                                         std::int64_t first, std::int64_t last) {
  Accumulator<D, registers> accumulator;
  accumulator.values = values;
  for (; first < last; first += accumulator.block) {
    accumulator.first = first;
    accumulator.overlap = std::max<std::int64_t>(first + accumulator.block - last, 0);
    for (const ChainStep* step = steps;; ++step) {
      switch (step->code) {
        PULLBACK_STEPS(load)
        PULLBACK_STEPS(add)
        PULLBACK_STEPS(sub)
        PULLBACK_STEPS(reverse_sub)
        PULLBACK_STEPS(mul)
        PULLBACK_STEPS(div)
        PULLBACK_STEPS(reverse_div)
        PULLBACK_STEPS(maximum)
        PULLBACK_STEPS(reverse_maximum)
        PULLBACK_STEPS(minimum)
        PULLBACK_STEPS(reverse_minimum)
        PULLBACK_STEPS(relu_backward)
        PULLBACK_STEPS(reverse_relu_backward)
        PULLBACK_STEPS(add_multiple)
        PULLBACK_STEPS(sub_multiple)
        PULLBACK_STEP(neg, false)
        PULLBACK_STEP(abs, false)
        PULLBACK_STEP(sqrt, false)
        PULLBACK_STEP(relu, false)
        PULLBACK_STEP(round, false)
        PULLBACK_STEP(square, false)
        PULLBACK_STEP(store, false)
        case ChainStep::code_of(end): break;
        default: __builtin_unreachable();
      }
      break;
    }
  }
}

// AVX-512 and 64-bit Arm have 32 vector registers, and others 16.
constexpr int most_registers = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3) ? 16
                               : HWY_TARGET == HWY_AVX2                                     ? 12
                                                                                            : 8;

// For one block of at least a vector.
template <class D, int registers = 2>
HWY_INLINE void run_rest(const ChainStep* steps, const void* const* values, std::int64_t first,
                         std::int64_t last) {
  if constexpr (registers < most_registers) {
    if (last - first > registers * lanes_of<D>)
      return run_rest<D, std::min(2 * registers, most_registers)>(steps, values, first, last);
  }
  run_blocks<D, registers>(steps, values, first, last);
}

template <class T>
void run_chain(const ChainStep* steps, const void* const* values, std::int64_t count) {
  using D = AllLanes<T>;
  constexpr std::int64_t lanes = lanes_of<D>, block = most_registers * lanes;
  if (count < lanes) return run_blocks<OneLane<T>, 1>(steps, values, 0, count);
  std::int64_t rest = count % block;
  if (rest == 0 || 2 * rest >= block) return run_blocks<D, most_registers>(steps, values, 0, count);
  if (rest < lanes) rest += lanes;
  if (count > rest) run_blocks<D, most_registers>(steps, values, 0, count - rest);
  run_rest<D>(steps, values, count - rest, count);
}

constexpr ChainRunner runners[] = {run_chain<float>, run_chain<double>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(ChainRunner chain_runner(DType dtype), runners, [dtype == float64 ? 1 : 0])
