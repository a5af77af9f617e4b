#include <algorithm>
#include <cstdint>

#include "core/dispatch.hpp"
#include "kernels/pool/maxout.hpp"
#include "kernels/tiling/partition.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool/maxout_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/group_lanes.hpp"

#ifndef PULLBACK_MAXOUT_LOOPS
#define PULLBACK_MAXOUT_LOOPS
namespace pullback::kernels {

template <class T>
struct MaxoutOperands {
  AroundAxis shape;
  const T* x;
  const T* dy;
  // y, or dx if there is a dy.
  T* output;
  bool share_ties, streams;
};

// Handles the groups from `begin` to `end`, counted as the elements of y are.
template <class T>
using MaxoutLoop = void (*)(MaxoutOperands<T> in, std::int64_t begin, std::int64_t end);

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

template <class T>
HWY_NOINLINE void strided_groups(const MaxoutOperands<T> in, std::int64_t begin, std::int64_t end) {
  const std::int64_t inner = in.shape.inner;
  const std::int64_t size = in.shape.extent;
  std::int64_t skipped = begin % inner;
  for (std::int64_t row = begin / inner; begin < end; ++row, skipped = 0) {
    const std::int64_t count = std::min(inner - skipped, end - begin);
    for_each_vector<T>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      const std::int64_t first = row * size * inner + skipped + i;
      const auto member = [=](std::int64_t m)
                              HWY_ATTR { return hn::LoadU(d, in.x + first + m * inner); };
      auto winner = member(0);
      prefetch(in.x, first + size * inner);
      for (std::int64_t m = 1; m < size; ++m) {
        prefetch(in.x, first + (size + m) * inner);
        winner = first_maximum(winner, member(m));
      }
      if (in.dy == nullptr) {
        store(winner, d, in.output + begin + i, in.streams);
        return;
      }
      prefetch_ahead(in.dy, begin + i);
      GradientDealer<decltype(d)> deal(hn::LoadU(d, in.dy + begin + i), winner, in.share_ties, size,
                                       member);
      for (std::int64_t m = 0; m < size; ++m) {
        store(deal(member(m)), d, in.output + first + m * inner, in.streams);
      }
    });
    begin += count;
  }
  if (in.streams) hwy::FlushStream();
}

template <class T, int size>
HWY_FLATTEN void adjacent_groups(const MaxoutOperands<T> in, std::int64_t begin, std::int64_t end) {
  const AllLanes<T> d;
  constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  for (; begin + lanes <= end; begin += lanes) {
    hn::Vec<AllLanes<T>> v[size];
    for_each_member<size>([&](int i) HWY_ATTR { prefetch_ahead(in.x, begin * size + i * lanes); });
    load_members(d, in.x + begin * size, v);
    if (in.dy == nullptr) {
      store(winner_of(v), d, in.output + begin, in.streams);
      continue;
    }
    prefetch_ahead(in.dy, begin);
    deal_gradient(d, hn::LoadU(d, in.dy + begin), in.share_ties, v);
    interleave(d, v);
    for_each_member<size>(
        [&](int i) HWY_ATTR { store(v[i], d, in.output + begin * size + i * lanes, in.streams); });
  }
  strided_groups(in, begin, end);
}

template <class T>
constexpr MaxoutLoops<T> loops{
    strided_groups<T>, {adjacent_groups<T, 2>, adjacent_groups<T, 3>, adjacent_groups<T, 4>}};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(maxout_loops, MaxoutLoops, loops)

#if HWY_ONCE
namespace pullback::kernels {
namespace {

Kernel plan_maxout(bool backward, DType dtype, AroundAxis shape, bool share_ties) {
  if (shape.extent < 1) fail("maxout: an empty group has no maximum.");
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    const auto& loops = maxout_loops<T>();
    const bool adjacent = shape.inner == 1 && shape.extent >= 2 && shape.extent <= 4;
    const MaxoutLoop<T> loop = adjacent ? loops.adjacent[shape.extent - 2] : loops.strided;
    constexpr std::int64_t element = sizeof(T);
    constexpr std::int64_t line = cache_line / element;
    const std::int64_t groups = shape.outer * shape.inner;
    // A strided gradient is written to as many places at once as a group has members, and the
    // processor has room for only a few unfinished lines.
    const bool may_stream =
        outgrows_cache(groups * element * ((backward ? 2 : 1) * shape.extent + 1)) &&
        shape.extent <= 4;
    return [=](const Buffers& buffers) {
      const T* x = buffers.input<T>(backward ? 1 : 0);
      T* output = buffers.output<T>();
      const bool streams =
          may_stream && output != x && fills_lines(output, adjacent ? 0 : shape.inner * element);
      const MaxoutOperands<T> in{shape,  x,          backward ? buffers.input<T>(0) : nullptr,
                                 output, share_ties, streams};
      parallel_for(divide_up(groups, line), line * shape.extent,
                   [&](std::int64_t begin, std::int64_t end) {
                     loop(in, begin * line, std::min(groups, end * line));
                   });
    };
  });
}

}  // namespace

Kernel maxout_kernel(DType dtype, AroundAxis shape) {
  return plan_maxout(false, dtype, shape, false);
}

Kernel maxout_backward_kernel(DType dtype, AroundAxis shape, bool share_ties) {
  return plan_maxout(true, dtype, shape, share_ties);
}

}  // namespace pullback::kernels
#endif
