// Vectors of float32 from narrower elements. Compiled once for each target.
#if defined(PULLBACK_SIMD_NARROW) == defined(HWY_TARGET_TOGGLE)
#ifdef PULLBACK_SIMD_NARROW
#undef PULLBACK_SIMD_NARROW
#else
#define PULLBACK_SIMD_NARROW
#endif

#include <hwy/highway.h>

#include <type_traits>

#include "kernels/simd/lanes.hpp"
#include "pullback/dtype.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {

/// For the two half types, bytes and int32. Not all of Highway's own conversions keep infinity.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_as_float(D d, const T* from) {
  const hn::RebindToSigned<D> words;
  if constexpr (std::is_same_v<T, std::int32_t>) {
    return hn::ConvertTo(d, hn::LoadU(words, from));
  } else if constexpr (sizeof(T) == 1) {
    return hn::ConvertTo(d, hn::PromoteTo(words, hn::LoadU(hn::Rebind<T, D>(), from)));
  } else if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && std::is_same_v<T, Float16>) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<hwy::float16_t, D>(),
                                      reinterpret_cast<const hwy::float16_t*>(from)));
  } else {
    const auto bits = hn::PromoteTo(words, hn::LoadU(hn::Rebind<std::uint16_t, D>(),
                                                     reinterpret_cast<const std::uint16_t*>(from)));
    const auto leading = hn::BitCast(d, hn::ShiftLeft<16>(bits));
    if constexpr (std::is_same_v<T, BFloat16>) return leading;
    const auto size = bits & hn::Set(words, 0x7fff);
    const auto finite = hn::BitCast(d, hn::ShiftLeft<13>(size)) * hn::Set(d, 0x1p112F);
    const auto is_special = hn::RebindMask(d, hn::Gt(size, hn::Set(words, 0x7bff)));
    const auto full_exponent = hn::BitCast(d, hn::Set(words, 0x7f800000));
    return hn::CopySignToAbs(hn::Or(finite, hn::IfThenElseZero(is_special, full_exponent)),
                             leading);
  }
}

}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
