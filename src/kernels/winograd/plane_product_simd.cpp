// The tiles of kernels/gemm are slower here, by a tenth. These products are so small that the cost
// of a call counts, and both of their operands have to be fetched ahead.
#include <cstdint>

#include "kernels/partition.hpp"
#include "kernels/winograd/plane_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd/plane_product_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;
using winograd::PlaneProduct;

using Tag = AllLanes<float>;
constexpr int64_t lanes = lanes_of<Tag>;
constexpr int strip_rows = 6;
constexpr int panel_vectors = 2;
constexpr int64_t panel = panel_vectors * lanes;

/// Walks over the next product's operands, some bytes for every two steps along the depth. It ends
/// up beyond them, so it holds addresses and not pointers.
struct Lookahead {
  std::uintptr_t a, b;
  int64_t a_step, b_step;
};

HWY_INLINE void fetch(std::uintptr_t address) {
  hwy::Prefetch(reinterpret_cast<const char*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// `rows` rows of c from `row` on, `vectors` vectors at a time, between two columns.
template <int rows, int vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_strip(const PlaneProduct& p, int64_t row, int64_t begin,
                                             int64_t end, Lookahead& lookahead) {
  const Tag d;
  Lookahead ahead = lookahead;
  const int64_t row_stride = p.a_row_stride, depth_stride = p.a_depth_stride, pitch = p.b_pitch;
  for (int64_t column = begin; column < end; column += vectors * lanes) {
    hn::Vec<Tag> sums[rows][vectors];
    float* c = p.c + row * p.c_pitch + column;
#pragma GCC unroll 6
    for (int m = 0; m < rows; ++m) {
      prefetch(c, m * p.c_pitch);
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v) sums[m][v] = hn::Zero(d);
    }
    const float* a = p.a + row * row_stride;
    const float* b = p.b + column;
    const auto step = [&]() HWY_ATTR {
#pragma GCC unroll 6
      for (int m = 0; m < rows; ++m) {
#pragma GCC unroll 2
        for (int v = 0; v < vectors; ++v) {
          sums[m][v] =
              hn::MulAdd(hn::Set(d, a[m * row_stride]), hn::Load(d, b + v * lanes), sums[m][v]);
        }
      }
      a += depth_stride;
      b += pitch;
    };
    for (int64_t pairs = p.depth / 2; pairs > 0; --pairs) {
      fetch(ahead.a += ahead.a_step);
      step();
      fetch(ahead.b += ahead.b_step);
      step();
    }
    if (p.depth % 2 != 0) step();
    const int64_t c_pitch = p.c_pitch;
    if (p.accumulate) {
#pragma GCC unroll 6
      for (int m = 0; m < rows; ++m) {
#pragma GCC unroll 2
        for (int v = 0; v < vectors; ++v) {
          sums[m][v] = hn::Add(sums[m][v], hn::Load(d, c + m * c_pitch + v * lanes));
        }
      }
    }
#pragma GCC unroll 6
    for (int m = 0; m < rows; ++m) {
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v) hn::Store(sums[m][v], d, c + m * c_pitch + v * lanes);
    }
  }
  lookahead = ahead;
}

template <int vectors>
HWY_INLINE void multiply_columns(const PlaneProduct& p, int64_t begin, int64_t end,
                                 Lookahead& ahead) {
  static constexpr decltype(&multiply_strip<1, 1>) by_height[] = {
      multiply_strip<1, vectors>, multiply_strip<2, vectors>, multiply_strip<3, vectors>,
      multiply_strip<4, vectors>, multiply_strip<5, vectors>, multiply_strip<6, vectors>};
  if (begin == end) return;
  for (int64_t row = 0, strips = divide_up(p.rows, strip_rows); strips > 0; --strips) {
    // The last strips share their rows evenly, since a very low one waits for its own sums.
    const int64_t left = p.rows - row;
    const int64_t height = strips > 3 ? strip_rows : divide_up(left, strips);
    by_height[height - 1](p, row, begin, end, ahead);
    row += height;
  }
}

void multiply_plane(const PlaneProduct& p) {
  const int64_t width = divide_up(p.columns, lanes) * lanes;
  const int64_t whole = width / panel * panel;
  const int64_t pairs =
      divide_up(p.rows, strip_rows) * divide_up(width, panel) * divide_up(p.depth, 2);
  const int64_t a_bytes = p.a_next * int64_t{sizeof(float)};
  const int64_t b_bytes = p.b_next * int64_t{sizeof(float)};
  Lookahead ahead{reinterpret_cast<std::uintptr_t>(p.a) + a_bytes,
                  reinterpret_cast<std::uintptr_t>(p.b) + b_bytes, divide_up(a_bytes, pairs),
                  divide_up(b_bytes, pairs)};
  multiply_columns<panel_vectors>(p, 0, whole, ahead);
  multiply_columns<1>(p, whole, width, ahead);
}

winograd::PlaneMultiplier winograd_multiplier() { return {multiply_plane, panel}; }

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pullback::kernels {

HWY_EXPORT(winograd_multiplier);

winograd::PlaneMultiplier winograd::plane_multiplier() {
  return HWY_DYNAMIC_DISPATCH(winograd_multiplier)();
}

}  // namespace pullback::kernels
#endif
