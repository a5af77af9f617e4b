#include <algorithm>
#include <array>
#include <utility>

#include "kernels/few_bits/integer_tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/few_bits/integer_tiles_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int32_t;
using std::int64_t;
using Words = AllLanes<int32_t>;
using Sums = hn::Vec<Words>;

// Highway's own targets with VNNI ask for much else, so that one instruction is written out.
constexpr bool may_have_vnni = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;
constexpr int vectors = may_have_vnni ? 4 : 2;
// Without VNNI, the products take a register on their way to the sums.
constexpr int most_rows = may_have_vnni ? 6 : lanes_of<Words> > 1 ? 5 : 2;
constexpr int64_t width = vectors * lanes_of<Words>;

template <bool Vnni>
HWY_INLINE Sums add_products(Sums sums, Sums a, Sums b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (Vnni) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
#endif
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  const hn::Repartition<std::int16_t, Words> halves;
  Sums unused = hn::Zero(Words());
  return hn::ReorderWidenMulAccumulate(Words(), hn::BitCast(halves, a), hn::BitCast(halves, b),
                                       sums, unused);
#else
  const auto low = [](Sums x) HWY_ATTR { return hn::ShiftRight<16>(hn::ShiftLeft<16>(x)); };
  return sums + low(a) * low(b) + hn::ShiftRight<16>(a) * hn::ShiftRight<16>(b);
#endif
}

template <bool Vnni, int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_rows(const IntegerTile& tile, int64_t first) {
  const Words d;
  constexpr int64_t lanes = lanes_of<Words>;
  Sums sums[Rows][Vectors];
  // With loops in place of the fold, GCC stores the sums in every step.
  const auto for_each = [&](const auto& body) HWY_ATTR {
    [&]<int... I>(std::integer_sequence<int, I...>) HWY_ATTR {
      (body(sums[I / Vectors][I % Vectors], I / Vectors, I % Vectors * lanes), ...);
    }(std::make_integer_sequence<int, Rows * Vectors>());
  };
  for_each([&](Sums& sum, int /*m*/, int64_t n)
               HWY_ATTR { sum = hn::LoadU(d, tile.of_column + n); });
  const int64_t words = tile.words;
  const int32_t* a = tile.a + first * words;
  const int32_t *b = tile.b, *const end = b + words * width;
  do {
    for_each([&](Sums& sum, int m, int64_t n) HWY_ATTR {
      sum = add_products<Vnni>(sum, hn::Set(d, a[m * words]), hn::LoadU(d, b + n));
    });
    ++a;
    b += width;
  } while (b < end);
  if (tile.of_row != nullptr) {
    for_each([&](Sums& sum, int m, int64_t n) HWY_ATTR {
      sum += hn::Set(d, tile.of_row[first + m]) * hn::LoadU(d, tile.factors + n);
    });
  }
  const bool is_whole = tile.columns == Vectors * lanes;
  HWY_ALIGN int32_t edge[lanes * Rows * Vectors];
  int32_t* const c = tile.c + first * tile.c_stride;
  int32_t* const target = is_whole ? c : edge;
  const int64_t stride = is_whole ? tile.c_stride : Vectors * lanes;
  for_each([&](Sums& sum, int m, int64_t n)
               HWY_ATTR { hn::StoreU(sum, d, target + m * stride + n); });
  for (int m = 0; m < Rows && !is_whole; ++m)
    std::copy_n(edge + m * stride, tile.columns, c + m * tile.c_stride);
}

template <bool Vnni, int Vectors>
void multiply_panel(const IntegerTile& tile) {
  int64_t row = 0;
  for (; row + most_rows <= tile.rows; row += most_rows)
    multiply_rows<Vnni, most_rows, Vectors>(tile, row);
  for (; row + 2 <= tile.rows; row += 2) multiply_rows<Vnni, 2, Vectors>(tile, row);
  if (row < tile.rows) multiply_rows<Vnni, 1, Vectors>(tile, row);
}

template <bool Vnni>
void multiply(const IntegerTile& tile) {
  (2 * tile.columns > width ? multiply_panel<Vnni, vectors>
                            : multiply_panel<Vnni, vectors / 2>)(tile);
}

template <class Step>
HWY_FLATTEN void arrange(const std::uint8_t* bytes, int64_t count, std::uint8_t flip, void* steps) {
  for_each_vector<Step>(count, [=](auto d, int64_t i) HWY_ATTR {
    const hn::Rebind<std::uint8_t, decltype(d)> narrow;
    const auto flipped = hn::LoadU(narrow, bytes + i) ^ hn::Set(narrow, flip);
    if constexpr (sizeof(Step) == 1) {
      hn::StoreU(flipped, d, static_cast<Step*>(steps) + i);
    } else {
      hn::StoreU(hn::PromoteTo(d, flipped), d, static_cast<Step*>(steps) + i);
    }
  });
}

template <bool Vnni>
HWY_FLATTEN int32_t sum(const int32_t* row, int64_t words) {
  const Words d;
  Sums sums = hn::Zero(d);
  int64_t k = 0;
  for (; k + lanes_of<Words> <= words; k += lanes_of<Words>)
    sums = add_products<Vnni>(sums, hn::LoadU(d, row + k), hn::Set(d, Vnni ? 0x01010101 : 0x10001));
  auto total = static_cast<std::uint32_t>(hn::GetLane(hn::SumOfLanes(d, sums)));
  for (const auto* byte = reinterpret_cast<const std::uint8_t*>(row + k);
       byte < reinterpret_cast<const std::uint8_t*>(row + words); ++byte)
    total += *byte;
  return static_cast<int32_t>(total);
}

template <bool Vnni, class Step>
constexpr IntegerRoutines routines{most_rows,      width,         4 / sizeof(Step),
                                   multiply<Vnni>, arrange<Step>, sum<Vnni>};

const IntegerRoutines& best_routines() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) return routines<true, std::uint8_t>;
#endif
  return routines<false, std::uint16_t>;
}

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(const IntegerRoutines& integer_routines(), best_routines, ())
