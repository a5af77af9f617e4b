// Loops over a row whose last elements form a partial vector. Compiled once for each target.
#if defined(PULLBACK_SIMD_ROWS) == defined(HWY_TARGET_TOGGLE)
#ifdef PULLBACK_SIMD_ROWS
#undef PULLBACK_SIMD_ROWS
#else
#define PULLBACK_SIMD_ROWS
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {

template <class T>
using Vector = hn::Vec<AllLanes<T>>;

/// The vector at one position of each row that a loop reads or writes.
template <class T>
struct WholeVector {
  HWY_INLINE Vector<T> load(const T* row) const { return hn::LoadU(AllLanes<T>(), row + at); }
  HWY_INLINE void store(Vector<T> v, T* row) const { hn::StoreU(v, AllLanes<T>(), row + at); }
  HWY_INLINE Vector<T> padded(Vector<T> v, T /*padding*/ = 0) const { return v; }

  std::int64_t at;
};

/// The same for the last `count` elements. The other lanes load as zero.
template <class T>
struct PartialVector {
  HWY_INLINE Vector<T> load(const T* row) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    T lanes[lanes_of<AllLanes<T>>] = {};
    std::copy_n(row + at, count, lanes);
    return hn::LoadU(AllLanes<T>(), lanes);
#else
    return hn::MaskedLoad(hn::FirstN(AllLanes<T>(), count), AllLanes<T>(), row + at);
#endif
  }
  HWY_INLINE void store(Vector<T> v, T* row) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    T lanes[lanes_of<AllLanes<T>>];
    hn::StoreU(v, AllLanes<T>(), lanes);
    std::copy_n(lanes, count, row + at);
#else
    hn::BlendedStore(v, hn::FirstN(AllLanes<T>(), count), AllLanes<T>(), row + at);
#endif
  }
  /// v, with `padding` in the lanes beyond the row.
  HWY_INLINE Vector<T> padded(Vector<T> v, T padding = 0) const {
    return hn::IfThenElse(hn::FirstN(AllLanes<T>(), count), v, hn::Set(AllLanes<T>(), padding));
  }

  std::int64_t at, count;
};

/// Calls `body(part)` for each vector of a row from `begin` up to `end`.
template <class T, class Body>
HWY_INLINE void for_each_part(std::int64_t begin, std::int64_t end, const Body& body) {
  constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  for (; begin + lanes <= end; begin += lanes) body(WholeVector<T>{begin});
  if constexpr (lanes > 1) {
    if (begin < end) body(PartialVector<T>{begin, end - begin});
  }
}

/// y = `value(part)` for each vector of a row. A long formula waits for its own results, so the
/// compiler is given several vectors to interleave.
template <class T, class Value>
HWY_INLINE void map_interleaved(std::int64_t count, T* y, const Value& value) {
  constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  constexpr int together = sizeof(T) > 4 || lanes < 8 ? 1 : lanes / 4;
  std::int64_t at = 0;
  for (; together > 1 && at + together * lanes <= count; at += together * lanes) {
    Vector<T> results[together];
#pragma GCC unroll 4
    for (int i = 0; i < together; ++i) results[i] = value(WholeVector<T>{at + i * lanes});
#pragma GCC unroll 4
    for (int i = 0; i < together; ++i) hn::StoreU(results[i], AllLanes<T>(), y + at + i * lanes);
  }
  for_each_part<T>(at, count, [&](auto part) HWY_ATTR { part.store(value(part), y); });
}

/// Several sums over a row, to which `body(part, sums)` adds its terms. Each lane takes a short
/// chain of them, and the chains are added in double precision.
template <class T, int count, class Body>
HWY_INLINE std::array<double, count> sum_parts(std::int64_t length, const Body& body) {
  const AllLanes<T> d;
  constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  constexpr std::int64_t stretch = 64 * lanes;
  std::array<double, count> totals{};
  for (std::int64_t begin = 0; begin < length; begin += stretch) {
    Vector<T> even[count];
    Vector<T> odd[count];
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) even[i] = odd[i] = hn::Zero(d);
    const std::int64_t end = std::min(length, begin + stretch);
    std::int64_t at = begin;
    for (; at + 2 * lanes <= end; at += 2 * lanes) {
      body(WholeVector<T>{at}, even);
      body(WholeVector<T>{at + lanes}, odd);
    }
    for_each_part<T>(at, end, [&](auto part) HWY_ATTR { body(part, even); });
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) totals[i] += hn::GetLane(hn::SumOfLanes(d, even[i] + odd[i]));
  }
  return totals;
}

}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
