#include <algorithm>
#include <cstdint>
#include <tuple>

#include "core/dispatch.hpp"
#include "kernels/maxout.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/maxout_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd_lanes.hpp"

#ifndef PULLBACK_MAXOUT_LOOPS
#define PULLBACK_MAXOUT_LOOPS
namespace pullback::kernels {

// Handles the groups from `begin` to `end`, counted as the elements of y are. `output` is y, or
// dx if there is a dy.
template <class T>
using MaxoutLoop = void (*)(AroundAxis shape, std::int64_t begin, std::int64_t end, const T* x,
                            const T* dy, T* output);

template <class T>
struct MaxoutLoops {
  MaxoutLoop<T> strided;
  // For groups of 2, 3 and 4 adjacent elements.
  MaxoutLoop<T> adjacent[3];
};

}  // namespace pullback::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

// The gradient of one member of a group; members must come in order. A group with a NaN has that
// as its winner, which equals nothing, so only NaNs match then.
template <class V>
HWY_INLINE V claim_gradient(V member, V winner, V& unclaimed) {
  const auto matches = hn::Or(hn::Eq(member, winner), hn::IsNaN(member));
  const V claimed = hn::IfThenElseZero(matches, unclaimed);
  unclaimed = hn::IfThenZeroElse(matches, unclaimed);
  return claimed;
}

template <class T>
void strided_groups(AroundAxis shape, std::int64_t begin, std::int64_t end, const T* x, const T* dy,
                    T* output) {
  const std::int64_t inner = shape.inner;
  const std::int64_t span = shape.extent * inner;
  std::int64_t skipped = begin % inner;
  for (std::int64_t row = begin / inner; begin < end; ++row, skipped = 0) {
    const std::int64_t count = std::min(inner - skipped, end - begin);
    for_each_vector<T>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      const std::int64_t first = row * span + skipped + i;
      auto winner = hn::LoadU(d, x + first);
      for (std::int64_t at = first + inner; at < first + span; at += inner) {
        winner = first_maximum(winner, hn::LoadU(d, x + at));
      }
      if (dy == nullptr) {
        hn::StoreU(winner, d, output + begin + i);
        return;
      }
      auto unclaimed = hn::LoadU(d, dy + begin + i);
      for (std::int64_t at = first; at < first + span; at += inner) {
        hn::StoreU(claim_gradient(hn::LoadU(d, x + at), winner, unclaimed), d, output + at);
      }
    });
    begin += count;
  }
}

template <class T, int size>
void adjacent_groups(AroundAxis shape, std::int64_t begin, std::int64_t end, const T* x,
                     const T* dy, T* output) {
  const AllLanes<T> d;
  constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  for (; begin + lanes <= end; begin += lanes) {
    hn::Vec<AllLanes<T>> v[size];
    const T* members = x + begin * size;
    if constexpr (size == 2) hn::LoadInterleaved2(d, members, v[0], v[1]);
    if constexpr (size == 3) hn::LoadInterleaved3(d, members, v[0], v[1], v[2]);
    if constexpr (size == 4) hn::LoadInterleaved4(d, members, v[0], v[1], v[2], v[3]);
    auto winner = v[0];
#pragma GCC unroll 4
    for (int i = 1; i < size; ++i) winner = first_maximum(winner, v[i]);
    if (dy == nullptr) {
      hn::StoreU(winner, d, output + begin);
      continue;
    }
    auto unclaimed = hn::LoadU(d, dy + begin);
#pragma GCC unroll 4
    for (auto& member : v) member = claim_gradient(member, winner, unclaimed);
    T* dx = output + begin * size;
    if constexpr (size == 2) hn::StoreInterleaved2(v[0], v[1], d, dx);
    if constexpr (size == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, dx);
    if constexpr (size == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, dx);
  }
  strided_groups(shape, begin, end, x, dy, output);
}

template <class T>
constexpr MaxoutLoops<T> loops{
    strided_groups<T>, {adjacent_groups<T, 2>, adjacent_groups<T, 3>, adjacent_groups<T, 4>}};

const std::tuple<MaxoutLoops<float>, MaxoutLoops<double>>* maxout_tables() {
  static constexpr std::tuple tables{loops<float>, loops<double>};
  return &tables;
}

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pullback::kernels {
namespace {

HWY_EXPORT(maxout_tables);

Kernel plan_maxout(bool backward, DType dtype, AroundAxis shape) {
  if (shape.extent < 1) fail("maxout: an empty group has no maximum.");
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    const auto& loops = std::get<MaxoutLoops<T>>(*HWY_DYNAMIC_DISPATCH(maxout_tables)());
    const bool adjacent = shape.inner == 1 && shape.extent >= 2 && shape.extent <= 4;
    const MaxoutLoop<T> loop = adjacent ? loops.adjacent[shape.extent - 2] : loops.strided;
    return [backward, shape, loop](const Buffers& buffers) {
      const T* dy = backward ? buffers.input<T>(0) : nullptr;
      const T* x = buffers.input<T>(backward ? 1 : 0);
      parallel_for(shape.outer * shape.inner, shape.extent,
                   [&](std::int64_t begin, std::int64_t end) {
                     loop(shape, begin, end, x, dy, buffers.output<T>());
                   });
    };
  });
}

}  // namespace

Kernel maxout_kernel(DType dtype, AroundAxis shape) { return plan_maxout(false, dtype, shape); }

Kernel maxout_backward_kernel(DType dtype, AroundAxis shape) {
  return plan_maxout(true, dtype, shape);
}

}  // namespace pullback::kernels
#endif
