#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/attention/weights.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/weights_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/gemm/tile_shape.hpp"
#include "kernels/simd/export.hpp"
#include "kernels/simd/math.hpp"
#include "kernels/simd/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;

// One vector of queries, key by key.
template <class T>
struct MaskColumn {
  HWY_INLINE MaskColumn(const MaskBlock<T>& block, int64_t keys, int64_t query) : mask(block) {
    constexpr int64_t width = panel_width<T>;
    if (mask.per_query) mask.data += query / width * width * keys + query % width;
  }

  HWY_INLINE bool is_given() const { return mask.data != nullptr; }
  HWY_INLINE Vector<T> operator[](int64_t key) const {
    const T* const at = mask.data + key * mask.key_stride;
    return mask.per_query ? hn::LoadU(AllLanes<T>(), at) : hn::Set(AllLanes<T>(), *at);
  }

  MaskBlock<T> mask;
};

// The sum of `term(key)`, in short chains.
template <class T, class Term>
HWY_INLINE Vector<T> sum_over_keys(int64_t keys, const Term& term) {
  constexpr int64_t chain_length = 32;
  auto total = hn::Zero(AllLanes<T>());
  for (int64_t key = 0; key < keys;) {
    auto chain = hn::Zero(AllLanes<T>());
    for (const int64_t end = std::min(keys, key + chain_length); key < end; ++key)
      chain += term(key);
    total += chain;
  }
  return total;
}

// Keeps a NaN, as the maximum of x86 does by returning its second operand.
template <class V>
HWY_INLINE V at_least(V x, V limit) {
  return HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3 ? hn::Max(limit, x) : first_maximum(x, limit);
}

// For x <= 0 or NaN. Results below 2^-64 are 0: they could not change a sum that holds 1, and their
// products would soon be subnormal, which is slow.
template <class T>
HWY_INLINE Vector<T> exp_of_nonpositive(Vector<T> x) {
  const AllLanes<T> d;
  // The power of two has an exponent field of 0 at the limit, and the series makes up for that.
  constexpr int limit = 65;
  constexpr auto series = math::exp2_series<T>(std::is_same_v<T, float> ? 0x1p62 : 0x1p958);
  const auto exponent = at_least(x * hn::Set(d, std::numbers::log2e_v<T>), hn::Set(d, -limit));
  const auto shift = hn::Set(d, math::rounder<T> + limit);
  const auto shifted = exponent + shift;
  return math::polynomial(d, exponent - (shifted - shift), series) *
         math::power_of_two(d, hn::BitCast(hn::RebindToUnsigned<AllLanes<T>>(), shifted));
}

// Scales and masks the scores of one vector of queries, and returns their maxima. Those may miss a
// NaN, which then turns up in the sum. `seen` is not zero for the queries that see a key. Without a
// mask it stores nothing, and leaves the scaling to be done again.
template <bool masked, class T>
HWY_INLINE Vector<T> finish_scores(const ScoreBlock<T> block, int64_t query, Vector<T>& seen) {
  const AllLanes<T> d;
  const MaskColumn<T> bias(block.bias, block.keys, query);
  const MaskColumn<T> visible(block.visible, block.keys, query);
  const auto hidden = hn::Set(d, -std::numeric_limits<T>::infinity());
  auto maximum = hidden;
  seen = hn::Set(d, masked ? 0 : 1);
  T* at = block.scores + query;
  for (int64_t key = 0; key < block.keys; ++key, at += block.stride) {
    auto score = hn::LoadU(d, at) * hn::Set(d, block.scale);
    if constexpr (masked) {
      auto sees = hn::Set(d, 1);
      if (visible.is_given()) {
        sees = visible[key];
        score = hn::IfThenElse(hn::Eq(sees, hn::Zero(d)), hn::Set(d, block.fill), score);
      }
      if (bias.is_given()) score += bias[key];
      if (const int64_t early = key - block.last_key - query; early > 0) {
        const auto too_early = hn::FirstN(d, std::min(early, lanes_of<AllLanes<T>>));
        score = hn::IfThenElse(too_early, hidden, score);
        sees = hn::IfThenZeroElse(too_early, sees);
      }
      seen = hn::Or(seen, sees);
      hn::StoreU(score, d, at);
    }
    maximum = hn::Max(maximum, score);
  }
  return maximum;
}

template <class T>
HWY_FLATTEN void weigh(const ScoreBlock<T>& block) {
  const AllLanes<T> d;
  const int64_t keys = block.keys;
  const int64_t stride = block.stride;
  const bool masked =
      block.bias.data != nullptr || block.visible.data != nullptr || block.last_key < keys - 1;
  // The terms add up to at most 1 even before they are divided, so no sum of values overflows.
  const auto unit = hn::Set(d, 1 / static_cast<T>(std::bit_ceil(static_cast<std::uint64_t>(keys))));
  for (int64_t query = 0; query < block.queries; query += lanes_of<AllLanes<T>>) {
    T* const scores = block.scores + query;
    Vector<T> seen;
    const auto maximum =
        masked ? finish_scores<true>(block, query, seen) : finish_scores<false>(block, query, seen);
    const auto scale = hn::Set(d, masked ? 1 : block.scale);
    const auto sum = sum_over_keys<T>(keys, [=](int64_t key) HWY_ATTR {
      const auto term =
          exp_of_nonpositive<T>(hn::LoadU(d, scores + key * stride) * scale - maximum) * unit;
      hn::StoreU(term, d, scores + key * stride);
      return term;
    });
    const auto cleared = block.clearing == Clearing::blind ? hn::Eq(seen, hn::Zero(d))
                         : block.clearing == Clearing::nan ? hn::IsNaN(sum)
                                                           : hn::FirstN(d, 0);
    hn::StoreU(hn::IfThenElseZero(cleared, hn::Set(d, 1)), d, block.cleared + query);
    const auto share = hn::Set(d, 1) / sum;
    if (block.shares != nullptr) {
      const bool waits = hn::AllFalse(d, cleared);
      hn::StoreU(waits ? share : hn::Set(d, 1), d, block.shares + query);
      if (waits) continue;
    }
    for (T* at = scores; at < scores + keys * stride; at += stride)
      hn::StoreU(hn::IfThenZeroElse(cleared, hn::LoadU(d, at) * share), d, at);
  }
}

template <class T>
HWY_FLATTEN void apply_factors(const ScoreBlock<T>& block, const T* source, const T* factors,
                               T* target) {
  const AllLanes<T> d;
  for (int64_t query = 0; query < block.queries; query += lanes_of<AllLanes<T>>) {
    const MaskColumn<T> column({factors, panel_width<T>, true}, block.keys, query);
    for (int64_t key = 0, at = query; key < block.keys; ++key, at += block.stride)
      hn::StoreU(hn::LoadU(d, source + at) * column[key], d, target + at);
  }
}

template <class T>
HWY_FLATTEN void make_factors(const float* draws, int64_t count, float rate, T gain, T* factors) {
  if constexpr (std::is_same_v<T, float>) {
    const AllLanes<T> d;
    for_each_part<T>(0, count, [=](auto part) HWY_ATTR {
      part.store(hn::IfThenZeroElse(hn::Lt(part.load(draws), hn::Set(d, rate)), hn::Set(d, gain)),
                 factors);
    });
  } else {
    for (int64_t i = 0; i < count; ++i) factors[i] = draws[i] < rate ? 0 : gain;
  }
}

template <class T>
HWY_FLATTEN void scale_row(T* row, int64_t count, T factor) {
  for_each_part<T>(0, count, [=](auto part) HWY_ATTR {
    part.store(part.load(row) * hn::Set(AllLanes<T>(), factor), row);
  });
}

// For weights p with the gradient g, that of the scores is p (g - sum(p g)).
template <class T>
HWY_FLATTEN void pull_back(const ScoreBlock<T>& block, T* gradient) {
  const AllLanes<T> d;
  const int64_t keys = block.keys;
  const int64_t stride = block.stride;
  const auto scale = hn::Set(d, block.scale);
  for (int64_t query = 0; query < block.queries; query += lanes_of<AllLanes<T>>) {
    const T* const p = block.scores + query;
    T* const g = gradient + query;
    const auto mean = sum_over_keys<T>(keys, [=](int64_t key) HWY_ATTR {
      return hn::LoadU(d, p + key * stride) * hn::LoadU(d, g + key * stride);
    });
    const MaskColumn<T> visible(block.visible, keys, query);
    const auto cleared = hn::Gt(hn::LoadU(d, block.cleared + query), hn::Zero(d));
    for (int64_t key = 0, at = 0; key < keys; ++key, at += stride) {
      auto result = hn::LoadU(d, p + at) * (hn::LoadU(d, g + at) - mean) * scale;
      if (visible.is_given())
        result = hn::IfThenZeroElse(hn::Eq(visible[key], hn::Zero(d)), result);
      hn::StoreU(hn::IfThenZeroElse(cleared, result), d, g + at);
    }
  }
}

template <class T>
constexpr WeightRoutines<T> routines{lanes_of<AllLanes<T>>, weigh<T>,     apply_factors<T>,
                                     make_factors<T>,       scale_row<T>, pull_back<T>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(weight_routines, WeightRoutines, routines)
