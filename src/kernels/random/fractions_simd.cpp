#include <algorithm>

#include "kernels/random/fractions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/random/fractions_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using Wide = AllLanes<std::uint64_t>;
constexpr std::int64_t blocks_together = 4 * lanes_of<Wide>;

// The product of the low halves.
HWY_INLINE hn::Vec<Wide> times(hn::Vec<Wide> words, std::uint32_t factor) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(Wide(), (hn::GetLane(words) & 0xffffffffU) * factor);
#else
  const AllLanes<std::uint32_t> halves;
  return hn::MulEven(hn::BitCast(halves, words), hn::Set(halves, factor));
#endif
}

// As core/philox.hpp, with each word in the low half of a lane. No step reads the high halves.
HWY_INLINE void draw_blocks(std::uint64_t key, std::uint64_t first, std::uint32_t* words) {
  const Wide d;
  constexpr int vectors = blocks_together / lanes_of<Wide>;
  hn::Vec<Wide> counters[vectors][4];
#pragma GCC unroll 4
  for (int v = 0; v < vectors; ++v) {
    counters[v][0] = hn::Iota(d, 0) + hn::Set(d, first + v * lanes_of<Wide>);
    counters[v][1] = hn::ShiftRight<32>(counters[v][0]);
    counters[v][2] = counters[v][3] = hn::Zero(d);
  }
  std::uint64_t key0 = key, key1 = key >> 32;
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9U, key1 += 0xBB67AE85U) {
#pragma GCC unroll 4
    for (auto& counter : counters) {
      const auto a = times(counter[0], 0xD2511F53U), b = times(counter[2], 0xCD9E8D57U);
      counter[0] = hn::ShiftRight<32>(b) ^ counter[1] ^ hn::Set(d, key0);
      counter[2] = hn::ShiftRight<32>(a) ^ counter[3] ^ hn::Set(d, key1);
      counter[1] = b;
      counter[3] = a;
    }
  }
  const auto joined = [&](auto low, auto high) HWY_ATTR {
    return (low & hn::Set(d, 0xffffffffU)) | hn::ShiftLeft<32>(high);
  };
  HWY_ALIGN std::uint64_t pairs[2 * blocks_together];
#pragma GCC unroll 4
  for (int v = 0; v < vectors; ++v) {
    hn::StoreInterleaved2(joined(counters[v][0], counters[v][1]),
                          joined(counters[v][2], counters[v][3]), d,
                          pairs + lanes_of<Wide> * 2 * v);
  }
  hwy::CopyBytes<sizeof pairs>(pairs, words);
}

void draw(std::uint64_t key, std::int64_t first, std::int64_t count, float* y) {
  HWY_ALIGN std::uint32_t words[4 * blocks_together];
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t skipped = (first + done) % 4;
    const std::int64_t taken = std::min(count - done, 4 * blocks_together - skipped);
    draw_blocks(key, static_cast<std::uint64_t>(first + done) / 4, words);
    for_each_vector<float>(taken, [&](auto d, std::int64_t i) HWY_ATTR {
      const hn::RebindToUnsigned<decltype(d)> bits;
      const auto leading = hn::ShiftRight<8>(hn::LoadU(bits, words + skipped + i));
      const auto whole = hn::ConvertTo(d, hn::BitCast(hn::RebindToSigned<decltype(d)>(), leading));
      hn::StoreU(whole * hn::Set(d, 0x1p-24F), d, y + done + i);
    });
    done += taken;
  }
}

constexpr Fractions routine = draw;

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(Fractions uniform_fractions(), routine)
