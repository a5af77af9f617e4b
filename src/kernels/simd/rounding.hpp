// Rounding to whole numbers. Compiled once for each target.
#if defined(PULLBACK_SIMD_ROUNDING) == defined(HWY_TARGET_TOGGLE)
#ifdef PULLBACK_SIMD_ROUNDING
#undef PULLBACK_SIMD_ROUNDING
#else
#define PULLBACK_SIMD_ROUNDING
#endif

#include <hwy/highway.h>

#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {

// From 2^(mantissa bits) on only integers exist, so adding it rounds. Highway's portable Round
// takes the number just below 0.5 to 1.
template <class D, class V>
HWY_INLINE V round_to_even(D d, V x) {
  const V integers = hn::Set(d, hwy::MantissaEnd<hn::TFromD<D>>());
  const V size = hn::Abs(x);
  return hn::IfThenElse(hn::Lt(size, integers), hn::CopySign((size + integers) - integers, x), x);
}

}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
