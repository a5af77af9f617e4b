#include <algorithm>
#include <type_traits>

#include "kernels/few_bits/formats.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/few_bits/formats_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/narrow.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;
using Floats = AllLanes<float>;

template <class Half>
HWY_FLATTEN void widen_halves(const StoredMatrix& w, Range rows, Range columns, float* target,
                              int64_t stride) {
  for (int64_t row = 0; row < rows.size; ++row, target += stride) {
    const Half* const x =
        static_cast<const Half*>(w.codes) + (rows.begin + row) * w.columns + columns.begin;
    prefetch(x, 8 * w.columns);
    for_each_vector<float>(columns.size, [&](auto d, int64_t i) HWY_ATTR {
      hn::StoreU(load_as_float(d, x + i), d, target + i);
    });
  }
}

// `codes` are those of the columns, a byte each.
template <class Code>
HWY_INLINE void scale_codes(const StoredMatrix& w, int64_t row, Range columns, const Code* codes,
                            Code usual_zero, float* target) {
  int64_t block = columns.begin / w.block;
  const int64_t first = row * divide_up(w.columns, w.block);
  for (int64_t done = 0; done < columns.size; ++block) {
    const int64_t end = std::min((block + 1) * w.block - columns.begin, columns.size);
    const float scale = w.scales[first + block];
    const float zero = w.zeros ? static_cast<const Code*>(w.zeros)[first + block] : usual_zero;
    for_each_vector<float>(end - done, [&](auto d, int64_t i) HWY_ATTR {
      hn::StoreU((load_as_float(d, codes + done + i) - hn::Set(d, zero)) * hn::Set(d, scale), d,
                 target + done + i);
    });
    done = end;
  }
}

template <class Code>
HWY_FLATTEN void widen_bytes(const StoredMatrix& w, Range rows, Range columns, float* target,
                             int64_t stride) {
  for (int64_t row = rows.begin; row < rows.begin + rows.size; ++row, target += stride) {
    const Code* const codes = static_cast<const Code*>(w.codes) + row * w.columns + columns.begin;
    prefetch(codes, 8 * w.columns);
    scale_codes<Code>(w, row, columns, codes, 0, target);
  }
}

HWY_FLATTEN void widen_nibbles(const StoredMatrix& w, Range rows, Range columns, float* target,
                               int64_t stride) {
  constexpr int64_t stretch = 512;
  const int64_t row_bytes = divide_up(w.columns, 2);
  HWY_ALIGN std::uint16_t pairs[stretch / 2 + 1];
  for (int64_t row = rows.begin; row < rows.begin + rows.size; ++row, target += stride) {
    for (int64_t done = 0; done < columns.size; done += stretch) {
      const Range part{columns.begin + done, std::min(stretch, columns.size - done)};
      const auto* const bytes =
          static_cast<const std::uint8_t*>(w.codes) + row * row_bytes + part.begin / 2;
      prefetch(bytes, 8 * row_bytes);
      const auto spread = [&](auto d, int64_t i) HWY_ATTR {
        const auto both =
            hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint8_t, decltype(d)>(), bytes + i));
        hn::StoreU((both | hn::ShiftLeft<4>(both)) & hn::Set(d, 0x0f0f), d, pairs + i);
      };
      const hn::CappedTag<std::uint16_t, 16> several;
      const int64_t count = divide_up(part.begin % 2 + part.size, 2);
      int64_t i = 0;
      for (; i + lanes_of<decltype(several)> <= count; i += lanes_of<decltype(several)>)
        spread(several, i);
      for (; i < count; ++i) spread(OneLane<std::uint16_t>(), i);
      scale_codes<std::uint8_t>(w, row, part,
                                reinterpret_cast<const std::uint8_t*>(pairs) + part.begin % 2, 8,
                                target + done);
    }
  }
}

// A vector of bytes has the codes of two vectors: the even columns and the odd ones. The sums of
// the blocks follow, by which the zero points count.
void arrange_for_nibbles(const StoredLayout& w, const float* x, float* arranged) {
  constexpr int64_t lanes = lanes_of<Floats>;
  for (int64_t first = 0; first < w.columns; first += 2 * lanes) {
    for (int64_t i = 0; i < lanes; ++i) {
      arranged[first + i] = x[first + 2 * i];
      arranged[first + lanes + i] = x[first + 2 * i + 1];
    }
  }
  for (int64_t block = 0; block < w.columns / w.block; ++block) {
    auto sum = hn::Zero(Floats());
    for (int64_t i = 0; i < w.block; i += lanes)
      sum += hn::LoadU(Floats(), x + block * w.block + i);
    arranged[w.columns + block] = hn::GetLane(hn::SumOfLanes(Floats(), sum));
  }
}

HWY_FLATTEN void dots_with_nibbles(const StoredMatrix& w, Range rows, const float* x, float* y) {
  constexpr int together = 4;
  constexpr int64_t lanes = lanes_of<Floats>;
  const Floats d;
  const hn::RebindToSigned<Floats> words;
  const int64_t blocks = w.columns / w.block, row_bytes = w.columns / 2;
  // The rows of a step lie far apart, so that memory serves several streams.
  const int64_t steps = divide_up(rows.size, together);
  for (int64_t step = 0; step < steps; ++step) {
    int64_t row[together];
    hn::Vec<Floats> totals[together];
#pragma GCC unroll 4
    for (int r = 0; r < together; ++r) {
      row[r] = rows.begin + std::min(step + r * steps, rows.size - 1);
      totals[r] = hn::Zero(d);
    }
    for (int64_t block = 0, k = 0; block < blocks; ++block) {
      hn::Vec<Floats> sums[together];
      const auto add = [&](bool is_first) HWY_ATTR {
        const auto even = hn::LoadU(d, x + k), odd = hn::LoadU(d, x + k + lanes);
#pragma GCC unroll 4
        for (int r = 0; r < together; ++r) {
          const auto* const at = static_cast<const std::uint8_t*>(w.codes) + row[r] * row_bytes;
          const auto both =
              hn::PromoteTo(words, hn::LoadU(hn::Rebind<std::uint8_t, Floats>(), at + k / 2));
          const auto low = hn::ConvertTo(d, both & hn::Set(words, 15));
          sums[r] = hn::MulAdd(hn::ConvertTo(d, hn::ShiftRight<4>(both)), odd,
                               is_first ? low * even : hn::MulAdd(low, even, sums[r]));
        }
        k += 2 * lanes;
      };
      for (add(true); k < (block + 1) * w.block;) add(false);
#pragma GCC unroll 4
      for (int r = 0; r < together; ++r)
        totals[r] = hn::MulAdd(sums[r], hn::Set(d, w.scales[row[r] * blocks + block]), totals[r]);
    }
#pragma GCC unroll 4
    for (int r = 0; r < together; ++r) {
      const float* const scales = w.scales + row[r] * blocks;
      const auto* const zeros = static_cast<const std::uint8_t*>(w.zeros);
      float rest = 0;
      for_each_vector<float>(blocks, [&](auto part, int64_t i) HWY_ATTR {
        const auto zero =
            zeros ? load_as_float(part, zeros + row[r] * blocks + i) : hn::Set(part, 8);
        const auto term = zero * hn::LoadU(part, scales + i) * hn::LoadU(part, x + w.columns + i);
        if constexpr (lanes_of<decltype(part)> == 1) {
          rest += hn::GetLane(term);
        } else {
          totals[r] -= term;
        }
      });
      y[row[r] - rows.begin] = hn::GetLane(hn::SumOfLanes(d, totals[r])) - rest;
    }
  }
}

constexpr FormatRoutines formats[] = {
    {widen_halves<Float16>},
    {widen_halves<BFloat16>},
    {widen_bytes<std::int8_t>},
    {widen_bytes<std::uint8_t>},
    {widen_nibbles, arrange_for_nibbles, dots_with_nibbles, 2 * lanes_of<Floats>}};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(const FormatRoutines& format_routines(WeightFormat format), formats,
                [static_cast<std::size_t>(format)])
