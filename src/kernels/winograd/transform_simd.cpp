// Each transform applies one small matrix down the columns of a tile and then along its rows, with
// a channel in each lane.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/winograd/transform.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd/transform_simd.cpp"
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
using Vector = hn::Vec<Tag>;
constexpr int64_t lanes = lanes_of<Tag>;

// The interpolation points are 0, a, -a, b, -b and infinity. These have half the error of the usual
// 1 and 2, and leave every entry of A and B exact.
constexpr double a = 11.0 / 16;
constexpr double b = 3.0 / 2;
constexpr double a2 = a * a;
constexpr double b2 = b * b;

// The reciprocal of the product of a point's distances to the other finite points.
constexpr double scale_0 = 1 / (a2 * b2);
constexpr double scale_a = 1 / (2 * a2 * (a2 - b2));
constexpr double scale_b = 1 / (2 * b2 * (b2 - a2));

HWY_INLINE Vector constant(double k) { return hn::Set(Tag(), static_cast<float>(k)); }
HWY_INLINE Vector times(double k, Vector x) { return hn::Mul(constant(k), x); }
/// y + k x and y - k x.
HWY_INLINE Vector plus(Vector y, double k, Vector x) { return hn::MulAdd(constant(k), x, y); }
HWY_INLINE Vector minus(Vector y, double k, Vector x) { return hn::NegMulAdd(constant(k), x, y); }

/// B'. A point's row holds the coefficients of the polynomial whose roots are the other points.
struct PatchMatrix {
  static constexpr int inputs = 6, outputs = 6;
  static HWY_INLINE void apply(const Vector* d, Vector* v) {
    const Vector even_a = minus(d[4], b2, d[2]), odd_a = minus(d[3], b2, d[1]);
    const Vector even_b = minus(d[4], a2, d[2]), odd_b = minus(d[3], a2, d[1]);
    v[0] = minus(even_a, a2, minus(d[2], b2, d[0]));
    v[1] = plus(even_a, a, odd_a);
    v[2] = minus(even_a, a, odd_a);
    v[3] = plus(even_b, b, odd_b);
    v[4] = minus(even_b, b, odd_b);
    v[5] = minus(minus(d[5], b2, d[3]), a2, odd_a);
  }
};

/// G: the values of a quadratic at the points, scaled.
struct FilterMatrix {
  static constexpr int inputs = 3, outputs = 6;
  static HWY_INLINE void apply(const Vector* g, Vector* u) {
    const Vector even_a = times(scale_a, plus(g[0], a2, g[2]));
    const Vector even_b = times(scale_b, plus(g[0], b2, g[2]));
    u[0] = times(scale_0, g[0]);
    u[1] = plus(even_a, scale_a * a, g[1]);
    u[2] = minus(even_a, scale_a * a, g[1]);
    u[3] = plus(even_b, scale_b * b, g[1]);
    u[4] = minus(even_b, scale_b * b, g[1]);
    u[5] = g[2];
  }
};

struct FilterMatrixTransposed {
  static constexpr int inputs = 6, outputs = 3;
  static HWY_INLINE void apply(const Vector* m, Vector* g) {
    const Vector sum_a = hn::Add(m[1], m[2]), difference_a = hn::Sub(m[1], m[2]);
    const Vector sum_b = hn::Add(m[3], m[4]), difference_b = hn::Sub(m[3], m[4]);
    g[0] = plus(plus(times(scale_b, sum_b), scale_a, sum_a), scale_0, m[0]);
    g[1] = plus(times(scale_b * b, difference_b), scale_a * a, difference_a);
    g[2] = plus(plus(m[5], scale_b * b2, sum_b), scale_a * a2, sum_a);
  }
};

/// A: the values of a cubic at the points.
struct TileMatrix {
  static constexpr int inputs = 4, outputs = 6;
  static HWY_INLINE void apply(const Vector* y, Vector* v) {
    const Vector even_a = plus(y[0], a2, y[2]), odd_a = plus(y[1], a2, y[3]);
    const Vector even_b = plus(y[0], b2, y[2]), odd_b = plus(y[1], b2, y[3]);
    v[0] = y[0];
    v[1] = plus(even_a, a, odd_a);
    v[2] = minus(even_a, a, odd_a);
    v[3] = plus(even_b, b, odd_b);
    v[4] = minus(even_b, b, odd_b);
    v[5] = y[3];
  }
};

struct TileMatrixTransposed {
  static constexpr int inputs = 6, outputs = 4;
  static HWY_INLINE void apply(const Vector* m, Vector* y) {
    const Vector sum_a = hn::Add(m[1], m[2]), difference_a = hn::Sub(m[1], m[2]);
    const Vector sum_b = hn::Add(m[3], m[4]), difference_b = hn::Sub(m[3], m[4]);
    y[0] = hn::Add(hn::Add(sum_a, sum_b), m[0]);
    y[1] = plus(times(a, difference_a), b, difference_b);
    y[2] = plus(times(a2, sum_a), b2, sum_b);
    y[3] = plus(plus(m[5], a2 * a, difference_a), b2 * b, difference_b);
  }
};

/// Calls `store(i, value)` for the elements of M x M' in row-major order, where x is `load(i)`.
template <class Matrix, class Load, class Store>
HWY_INLINE void transform_tile(const Load& load, const Store& store) {
  constexpr int inputs = Matrix::inputs, outputs = Matrix::outputs;
  Vector half[outputs][inputs], in[inputs], out[outputs];
#pragma GCC unroll 6
  for (int x = 0; x < inputs; ++x) {
#pragma GCC unroll 6
    for (int y = 0; y < inputs; ++y) in[y] = load(y * inputs + x);
    Matrix::apply(in, out);
#pragma GCC unroll 6
    for (int y = 0; y < outputs; ++y) half[y][x] = out[y];
  }
#pragma GCC unroll 6
  for (int y = 0; y < outputs; ++y) {
    Matrix::apply(half[y], out);
#pragma GCC unroll 6
    for (int x = 0; x < outputs; ++x) store(y * outputs + x, out[x]);
  }
}

/// The addresses of a tile's pixels, with `outside` for those that the image does not have.
template <int side, class T>
HWY_INLINE void locate_pixels(const Tiling& tiling, const TileCursor& at, T* data, T* outside,
                              T** pixels) {
  const int64_t first = tiling.offset(at.image, at.y, at.x);
  const int64_t down = tiling.down.stride, across = tiling.across.stride;
  if (tiling.holds(at.y, at.x) && tiling.holds(at.y + side - 1, at.x + side - 1)) {
#pragma GCC unroll 36
    for (int i = 0; i < side * side; ++i) {
      pixels[i] = data + (first + i / side * down + i % side * across);
    }
    return;
  }
  std::fill_n(pixels, side * side, outside);
  const int64_t bottom = std::min<int64_t>(side, tiling.down.extent - at.y);
  const int64_t right = std::min<int64_t>(side, tiling.across.extent - at.x);
  for (int64_t y = std::max<int64_t>(0, -at.y); y < bottom; ++y) {
    for (int64_t x = std::max<int64_t>(0, -at.x); x < right; ++x) {
      pixels[y * side + x] = data + (first + y * down + x * across);
    }
  }
}

/// A vector for each pixel, which stands in for the last channels if they do not fill one.
template <int count>
struct PartialVectors {
  PartialVectors() {
    for (int i = 0; i < count; ++i) pixels[i] = values[i];
  }
  HWY_ALIGN float values[count][lanes] = {};
  float* pixels[count];
};

template <class Matrix>
HWY_NOINLINE HWY_FLATTEN void vectors_to_planes(const float* const* pixels, int64_t channels,
                                                float* planes, int64_t stride) {
  const Tag d;
  for (int64_t c = 0; c < channels; c += lanes) {
    float* target = planes + c;
    transform_tile<Matrix>([&](int i) HWY_ATTR { return hn::LoadU(d, pixels[i] + c); },
                           [&](int /*plane*/, Vector value) HWY_ATTR {
                             hn::Store(value, d, target);
                             target += stride;
                           });
  }
}

template <class Matrix>
void to_planes(const Tiling& tiling, const float* source, TileBlock block, Planes planes) {
  constexpr int count = Matrix::inputs * Matrix::inputs;
  alignas(64) static constexpr std::array<float, most_block_channels> zeros{};
  const int64_t whole = block.channels.size / lanes * lanes;
  TileCursor at(tiling, block.tiles.begin);
  for (int64_t tile = 0; tile < block.tiles.size; ++tile, at.advance(tiling)) {
    const float* pixels[count];
    locate_pixels<Matrix::inputs>(tiling, at, source + block.channels.begin, zeros.data(), pixels);
    float* const row = planes.data + tile * planes.pitch;
    vectors_to_planes<Matrix>(pixels, whole, row, planes.stride);
    if (whole == block.channels.size) continue;
    PartialVectors<count> rest;
    for (int i = 0; i < count; ++i) {
      std::copy(pixels[i] + whole, pixels[i] + block.channels.size, rest.values[i]);
    }
    vectors_to_planes<Matrix>(rest.pixels, lanes, row + whole, planes.stride);
  }
}

/// Returns the sum of all that it stores, which is finite only if each value is.
template <class Matrix>
HWY_NOINLINE HWY_FLATTEN Vector vectors_from_planes(const float* planes, int64_t stride,
                                                    const float* bias, int64_t channels,
                                                    float* const* pixels) {
  const Tag d;
  Vector total = hn::Zero(d);
  for (int64_t c = 0; c < channels; c += lanes) {
    const Vector offset = hn::Load(d, bias + c);
    Vector sum = hn::Zero(d);
    transform_tile<Matrix>([&](int i) HWY_ATTR { return hn::Load(d, planes + i * stride + c); },
                           [&](int i, Vector value) HWY_ATTR {
                             value = hn::Add(value, offset);
                             sum = hn::Add(sum, value);
                             hn::StoreU(value, d, pixels[i] + c);
                           });
    total = hn::Add(total, sum);
  }
  return total;
}

template <class Matrix>
bool from_planes(Planes planes, const float* bias, const Tiling& tiling, float* target,
                 TileBlock block) {
  constexpr int count = Matrix::outputs * Matrix::outputs;
  const int64_t channels = block.channels.size;
  const int64_t whole = channels / lanes * lanes;
  HWY_ALIGN float discarded[most_block_channels];
  HWY_ALIGN float offsets[most_block_channels];
  std::fill_n(offsets, round_up(channels, lanes), 0.0f);
  if (bias != nullptr) std::copy_n(bias + block.channels.begin, channels, offsets);
  Vector total = hn::Zero(Tag());
  TileCursor at(tiling, block.tiles.begin);
  for (int64_t tile = 0; tile < block.tiles.size; ++tile, at.advance(tiling)) {
    float* pixels[count];
    locate_pixels<Matrix::outputs>(tiling, at, target + block.channels.begin, discarded, pixels);
    const float* const row = planes.data + tile * planes.pitch;
    total = hn::Add(total, vectors_from_planes<Matrix>(row, planes.stride, offsets, whole, pixels));
    if (whole == channels) continue;
    PartialVectors<count> rest;
    total = hn::Add(total, vectors_from_planes<Matrix>(row + whole, planes.stride, offsets + whole,
                                                       lanes, rest.pixels));
    for (int i = 0; i < count; ++i)
      std::copy_n(rest.values[i], channels - whole, pixels[i] + whole);
  }
  return hn::AllTrue(Tag(), hn::IsFinite(total));
}

bool add_rows(const float* source, int64_t rows, int64_t stride, int64_t count, float* sums) {
  bool finite = true;
  for_each_vector<float>(count, [&](auto d, int64_t i) HWY_ATTR {
    auto sum = hn::LoadU(d, sums + i);
    for (int64_t row = 0; row < rows; ++row) {
      sum = hn::Add(sum, hn::LoadU(d, source + row * stride + i));
    }
    hn::StoreU(sum, d, sums + i);
    finite &= hn::AllTrue(d, hn::IsFinite(sum));
  });
  return finite;
}

constexpr Transforms table{to_planes<PatchMatrix>,
                           to_planes<FilterMatrix>,
                           to_planes<TileMatrix>,
                           from_planes<TileMatrixTransposed>,
                           from_planes<FilterMatrixTransposed>,
                           add_rows,
                           lanes};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(const winograd::Transforms& winograd::transforms(), table)
