#include "kernels/random/fractions.hpp"

#include <vector>

#include "core/philox.hpp"
#include "support/catch.hpp"
#include "support/simd_targets.hpp"

using namespace pullback;

TEST_CASE("uniform fractions are the generator's words, from any position on") {
  constexpr std::uint64_t key = 0xfedcba9876543210U;
  const std::int64_t first = GENERATE(std::int64_t{0}, 3, 130, (std::int64_t{1} << 34) - 50);
  std::vector<float> expected, actual(301);
  for (std::int64_t i = first; i < first + std::ssize(actual); ++i) {
    const RandomBits bits = philox(key, 0, i / 4);
    const std::uint64_t pair = i % 4 < 2 ? bits.first : bits.second;
    expected.push_back(static_cast<float>((pair >> (i % 2 * 32) & 0xffffffffU) >> 8) * 0x1p-24F);
  }
  testing::for_each_simd_target([&] {
    kernels::uniform_fractions()(key, first, std::ssize(actual), actual.data());
    CHECK((actual == expected));
  });
}
