// What the SIMD loops share. Like them, this header is compiled once for each target.
#if defined(PULLBACK_SIMD_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef PULLBACK_SIMD_LANES
#undef PULLBACK_SIMD_LANES
#else
#define PULLBACK_SIMD_LANES
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstdint>

#include "kernels/simd/streaming.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using AllLanes = hn::ScalableTag<T>;
template <class T>
using OneLane = hn::CappedTag<T, 1>;

template <class D>
inline constexpr std::int64_t lanes_of = static_cast<std::int64_t>(hn::MaxLanes(D()));

/// Calls `body(d, index)` on whole vectors and then on single lanes, until `count` elements are
/// covered. One body serves both, so an element's result does not depend on its position.
template <class T, class Body>
HWY_INLINE void for_each_vector(std::int64_t count, const Body& body) {
  constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) body(AllLanes<T>(), i);
  if constexpr (lanes > 1) {
    for (; i < count; ++i) body(OneLane<T>(), i);
  }
}

/// Asks for the cache line of data[index]. That may lie outside the array: nothing is read.
template <class T>
HWY_INLINE void prefetch(const T* data, std::int64_t index) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(data) + index * sizeof(T);
  hwy::Prefetch(reinterpret_cast<const T*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// The same for the L2 cache, so that it does not push out what is in use.
template <class T>
HWY_INLINE void prefetch_far(const T* data, std::int64_t index) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(data) + index * sizeof(T);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const T*>(address), 0, 2);
}

/// Asks for what a walk through memory reaches soon after data[index]. The processor's own
/// prefetcher stops at each page and does not run far enough ahead.
template <class T>
HWY_INLINE void prefetch_ahead(const T* data, std::int64_t index) {
  prefetch(data, index + 2048 / std::int64_t{sizeof(T)});
}

/// A store that may stream past the caches. If so, it must be aligned, and its task must end with
/// `hwy::FlushStream`.
template <class D>
HWY_INLINE void store(hn::Vec<D> v, D d, hn::TFromD<D>* to, bool streams) {
  if (lanes_of<D> == lanes_of<AllLanes<hn::TFromD<D>>> && streams) {
    hn::Stream(v, d, to);
  } else {
    hn::StoreU(v, d, to);
  }
}

/// The larger one, or a NaN; `a` if either would do. Highway's Max leaves both cases open.
template <class V>
HWY_INLINE V first_maximum(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Ge(a, b), hn::IsNaN(a)), a, b);
}

template <class V>
HWY_INLINE V first_minimum(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Le(a, b), hn::IsNaN(a)), a, b);
}

}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
