// The tiles of kernels/gemm are slower here. These products are so small that the cost of a call
// counts, and both of their operands have to be fetched ahead.
#include <cstdint>
#include <optional>
#include <type_traits>

#include "kernels/tiling/partition.hpp"
#include "kernels/winograd/plane_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd/plane_product_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;
using namespace winograd;

using Tag = AllLanes<float>;
constexpr int64_t lanes = lanes_of<Tag>;
constexpr int strip_rows = 6;
/// Steps along the depth between two prefetches.
constexpr int round_steps = 4;

/// Keeps the compiler from deriving further variables from a pointer, which would not fit in the
/// registers and take longer to set up than a shallow tile takes to sum.
template <class T>
HWY_INLINE void make_opaque(T& value) {
  asm("" : "+r"(value));
}

/// Walks over an operand's next plane, in as many steps as the current product has rounds.
struct Lookahead {
  HWY_INLINE void advance() {
    const auto* const line =
        reinterpret_cast<const float*>(address);  // NOLINT(performance-no-int-to-ptr)
    prefetch(line, 0);
    prefetch(line, line_floats);
    address += step;
    make_opaque(address);
  }

  std::uintptr_t address, step;
};

/// How far the product of one plane has come.
struct Progress {
  const float *a, *b;
  float* c;
  Lookahead next_a, next_b;
};

/// `rows` by `vectors` sums of c, from `column` on.
template <int rows, int vectors, bool transposed>
HWY_INLINE void multiply_tile(const PlaneProducts& p, Progress& at, int64_t column) {
  const Tag d;
  hn::Vec<Tag> sums[rows][vectors];
  const auto for_each_sum = [&](const auto& body) HWY_ATTR {
#pragma GCC unroll 6
    for (int m = 0; m < rows; ++m) {
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v) body(sums[m][v], m, v * lanes);
    }
  };
  const int64_t a_pitch = p.a.pitch, b_pitch = p.b.pitch;
  constexpr int streams = transposed ? 1 : rows;
  const float* a[streams];
#pragma GCC unroll 6
  for (int m = 0; m < streams; ++m) a[m] = at.a + m * a_pitch;
  const float* b = at.b + column;
  const auto add_steps = [&](int count) HWY_ATTR {
#pragma GCC unroll 4
    for (int k = 0; k < count; ++k) {
      for_each_sum([&](auto& sum, int m, int64_t n) HWY_ATTR {
        sum = hn::MulAdd(hn::Set(d, transposed ? a[0][m] : a[m][k]), hn::Load(d, b + n), sum);
      });
      if (transposed) make_opaque(a[0] += a_pitch);
      make_opaque(b += b_pitch);
    }
    if (transposed) return;
#pragma GCC unroll 6
    for (int m = 0; m < streams; ++m) make_opaque(a[m] += count);
  };
  for_each_sum([&](auto& sum, int /*m*/, int64_t /*n*/) HWY_ATTR { sum = hn::Zero(d); });
  for (int64_t rounds = p.depth / round_steps; rounds > 0; --rounds) {
    at.next_a.advance();
    at.next_b.advance();
    add_steps(round_steps);
  }
  for (int64_t steps = p.depth % round_steps; steps > 0; --steps) add_steps(1);

  const int64_t c_pitch = p.c.pitch;
  const bool accumulate = p.accumulate;
  float* c = at.c + column;
  const auto store = [&](auto add) HWY_ATTR {
    for_each_sum([&](auto& sum, int /*m*/, int64_t n) HWY_ATTR {
      hn::Store(add ? hn::Add(sum, hn::Load(d, c + n)) : sum, d, c + n);
      if (n + lanes < vectors * lanes) return;
      prefetch(c, p.c.stride);
      make_opaque(c += c_pitch);
    });
  };
  accumulate ? store(std::true_type()) : store(std::false_type());
}

template <int rows, bool transposed>
HWY_NOINLINE HWY_FLATTEN void multiply_strips(const PlaneProducts& p, int64_t strips,
                                              Progress& progress) {
  Progress at = progress;
  for (; strips > 0; --strips) {
    int64_t column = 0;
    for (; column + lanes < p.columns; column += 2 * lanes) {
      multiply_tile<rows, 2, transposed>(p, at, column);
    }
    if (column < p.columns) multiply_tile<rows, 1, transposed>(p, at, column);
    at.a += transposed ? rows : rows * p.a.pitch;
    at.c += rows * p.c.pitch;
  }
  progress.a = at.a;
  progress.c = at.c;
  progress.next_a.address = at.next_a.address;
  progress.next_b.address = at.next_b.address;
}

template <bool transposed>
constexpr decltype(&multiply_strips<1, false>) strips_by_height[] = {
    multiply_strips<1, transposed>, multiply_strips<2, transposed>, multiply_strips<3, transposed>,
    multiply_strips<4, transposed>, multiply_strips<5, transposed>, multiply_strips<6, transposed>};

void multiply_planes(const PlaneProducts& p, Prefetchers& prefetchers) {
  const auto* const by_height = p.transposed ? strips_by_height<true> : strips_by_height<false>;
  // Strips are nearly equal, since a very low one waits for its own sums.
  const int64_t strips = divide_up(p.rows, strip_rows);
  const int64_t height = divide_up(p.rows, strips);
  const int64_t lower_strips = strips * height - p.rows;
  const int64_t rounds = strips * divide_up(p.columns, 2 * lanes) * divide_up(p.depth, round_steps);
  const auto step_over = [&](const Planes& planes) {
    return static_cast<std::uintptr_t>(planes.stride * int64_t{sizeof(float)} / rounds);
  };
  Progress at{.next_a = {.step = step_over(p.a)}, .next_b = {.step = step_over(p.b)}};
  for (int64_t plane = 0; plane < plane_count; ++plane) {
    for (std::optional<BlockPrefetcher>& prefetcher : prefetchers) {
      if (prefetcher) prefetcher->advance();
    }
    at.a = p.a.data + plane * p.a.stride;
    at.b = p.b.data + plane * p.b.stride;
    at.c = p.c.data + plane * p.c.stride;
    at.next_a.address = reinterpret_cast<std::uintptr_t>(at.a + p.a.stride);
    at.next_b.address = reinterpret_cast<std::uintptr_t>(at.b + p.b.stride);
    by_height[height - 1](p, strips - lower_strips, at);
    if (lower_strips > 0) by_height[height - 2](p, lower_strips, at);
  }
}

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(winograd::MultiplyPlanes winograd::plane_multiplier(), multiply_planes)
