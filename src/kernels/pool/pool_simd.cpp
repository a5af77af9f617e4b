// Pooling, one vector of channels at a time.
#include <limits>

#include "kernels/pool/pool_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool/pool_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

/// One vector of channels of one window.
template <class D>
struct Site {
  using T = hn::TFromD<D>;
  using Vector = hn::Vec<D>;

  const PoolBlock<T>& block;
  const PoolWindow& window;
  const int64_t* taps;
  /// Where the channels lie in an image, before a tap's offset, and in a pooled tensor.
  int64_t origin;
  int64_t pooled;

  HWY_INLINE Vector tap(const T* image, int64_t index) const {
    return hn::LoadU(D(), image + origin + taps[index]);
  }

  HWY_INLINE void emit_to_tap(Vector value, int64_t index) const {
    T* const target = block.output + origin + taps[index];
    hn::StoreU(block.accumulate ? hn::Add(hn::LoadU(D(), target), value) : value, D(), target);
  }

  HWY_INLINE Vector winning_value(const T* x) const {
    Vector best = hn::Set(D(), -std::numeric_limits<T>::infinity());
    for (int64_t i = 0; i < window.tap_count; ++i) {
      const Vector value = tap(x, i);
      best = hn::IfThenElse(hn::Or(hn::Le(value, best), hn::IsNaN(best)), best, value);
    }
    return best;
  }

  /// The lanes in which this tap could be the winner. The first such tap is.
  HWY_INLINE hn::Mask<D> ties(const T* x, int64_t index, Vector best) const {
    const Vector value = tap(x, index);
    return hn::Or(hn::Eq(value, best), hn::IsNaN(value));
  }

  HWY_INLINE Vector divided(Vector value) const {
    return hn::Div(value, hn::Set(D(), static_cast<T>(window.divisor)));
  }
};

struct Max {
  template <class D>
  static HWY_INLINE void run(D d, const Site<D>& site) {
    hn::StoreU(site.winning_value(site.block.inputs[0]), d, site.block.output + site.pooled);
  }
};

struct MaxBackward {
  template <class D>
  static HWY_INLINE void run(D d, const Site<D>& site) {
    const auto* const x = site.block.inputs[1];
    const auto best = site.winning_value(x);
    auto unclaimed = hn::LoadU(d, site.block.inputs[0] + site.pooled);
    for (int64_t i = 0; i < site.window.tap_count; ++i) {
      const auto ties = site.ties(x, i, best);
      site.emit_to_tap(hn::IfThenElseZero(ties, unclaimed), i);
      unclaimed = hn::IfThenZeroElse(ties, unclaimed);
    }
  }
};

struct MaxSelect {
  template <class D>
  static HWY_INLINE void run(D d, const Site<D>& site) {
    const auto* const x = site.block.inputs[1];
    const auto best = site.winning_value(x);
    auto selected = hn::Zero(d);
    for (int64_t i = site.window.tap_count; i-- > 0;) {
      selected = hn::IfThenElse(site.ties(x, i, best), site.tap(site.block.inputs[0], i), selected);
    }
    hn::StoreU(selected, d, site.block.output + site.pooled);
  }
};

struct Average {
  template <class D>
  static HWY_INLINE hn::Vec<D> scaled_mean(D d, const Site<D>& site, hn::Vec<D> scale) {
    // A window can be a whole image, so it is summed in pieces to keep the rounding error down.
    constexpr int64_t piece = 256;
    auto total = hn::Zero(d);
    for (int64_t begin = 0; begin < site.window.tap_count; begin += piece) {
      auto sum = hn::Zero(d);
      for (int64_t i = begin; i < HWY_MIN(begin + piece, site.window.tap_count); ++i) {
        sum = hn::MulAdd(site.tap(site.block.inputs[0], i), scale, sum);
      }
      total = hn::Add(total, sum);
    }
    return site.divided(total);
  }

  template <class D>
  static HWY_INLINE void run(D d, const Site<D>& site) {
    auto mean = scaled_mean(d, site, hn::Set(d, 1));
    if (const auto is_finite = hn::IsFinite(mean); HWY_UNLIKELY(!hn::AllTrue(d, is_finite))) {
      const auto small = scaled_mean(d, site, hn::Set(d, 0x1p-40F));
      mean = hn::IfThenElse(is_finite, mean, hn::Mul(small, hn::Set(d, 0x1p40F)));
    }
    hn::StoreU(mean, d, site.block.output + site.pooled);
  }
};

struct AverageBackward {
  template <class D>
  static HWY_INLINE void run(D d, const Site<D>& site) {
    const auto share = site.divided(hn::LoadU(d, site.block.inputs[0] + site.pooled));
    for (int64_t i = 0; i < site.window.tap_count; ++i) site.emit_to_tap(share, i);
  }
};

template <class Step, class T>
void pool_block(const PoolBlock<T>& shared) {
  // Vector stores may alias anything, so only copies stay in registers.
  const PoolBlock<T> block = shared;
  const hn::ScalableTag<T> wide;
  const hn::CappedTag<T, 1> single;
  const auto lanes = static_cast<int64_t>(hn::Lanes(wide));
  for (int64_t i = 0; i < block.window_count; ++i) {
    const PoolWindow window = block.windows[i];
    const int64_t* const taps = block.taps + window.first_tap;
    int64_t c = 0;
    for (; c + lanes <= block.channels; c += lanes) {
      Step::run(wide, {block, window, taps, window.origin + c, i * block.stride + c});
    }
    for (; c < block.channels; ++c) {
      Step::run(single, {block, window, taps, window.origin + c, i * block.stride + c});
    }
  }
}

template <class T>
constexpr PoolLoops<T> loops{pool_block<Max, T>, pool_block<MaxBackward, T>,
                             pool_block<MaxSelect, T>, pool_block<Average, T>,
                             pool_block<AverageBackward, T>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(pool_loops, PoolLoops, loops)
