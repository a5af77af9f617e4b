#include "pullback/dtype.hpp"

#include <cmath>

#include "core/dispatch.hpp"
#include "support/catch.hpp"

using namespace pullback;

TEST_CASE("promotion is symmetric and follows the documented table") {
  for (int i = 0; i < 13; ++i) {
    for (int j = 0; j < 13; ++j) {
      const auto a = static_cast<DType>(i);
      const auto b = static_cast<DType>(j);
      const auto is_signed = [](DType t) { return is_integer(t) && !is_unsigned(t); };
      if ((a == uint64 && is_signed(b)) || (b == uint64 && is_signed(a))) {
        CHECK_THROWS_WITH(promote(a, b), mentions("uint64"));
      } else {
        CHECK(promote(a, b) == promote(b, a));
      }
    }
  }
  CHECK(promote(int32, float32) == float32);
  CHECK(promote(int64, float16) == float16);
  CHECK(promote(float16, bfloat16) == float32);
  CHECK(promote(uint8, int8) == int16);
  CHECK(promote(uint8, int32) == int32);
  CHECK(promote(uint32, int8) == int64);
  CHECK(promote(boolean, uint64) == uint64);
}

TEST_CASE("dtype names are read in any letter case, and a wrong one gets a suggestion") {
  CHECK(parse_dtype("Float32") == float32);
  CHECK(parse_dtype("bool") == boolean);
  CHECK_THROWS_WITH(parse_dtype("flaot32"), mentions("Did you mean \"float32\"?"));
}

TEMPLATE_TEST_CASE("half types round to nearest, ties to even", "", Float16, BFloat16) {
  const auto value_of = [](int bits) {
    TestType half;
    half.bits = static_cast<std::uint16_t>(bits);
    return static_cast<double>(static_cast<float>(half));
  };
  int wrong = 0;
  for (int bits = 0; std::isfinite(value_of(bits + 1)); ++bits) {
    const double middle = (value_of(bits) + value_of(bits + 1)) / 2;
    wrong += TestType(value_of(bits)).bits != bits;
    wrong += TestType(-value_of(bits)).bits != (bits | 0x8000);
    wrong += TestType(middle).bits != bits + bits % 2;
    wrong += TestType(std::nextafter(middle, 0)).bits != bits;
    wrong += TestType(std::nextafter(middle, INFINITY)).bits != bits + 1;
  }
  CHECK(wrong == 0);
  CHECK(std::isinf(static_cast<float>(TestType(1e300))));
  CHECK(std::isnan(static_cast<float>(TestType(NAN))));
  CHECK(static_cast<float>(TestType(1.5)) == 1.5F);
}

TEST_CASE("a float becomes an integer by truncating and saturating") {
  CHECK(convert<std::int32_t>(-2.9F) == -2);
  CHECK(convert<std::int32_t>(3e9F) == INT32_MAX);
  CHECK(convert<std::uint8_t>(-1.0) == 0);
  CHECK(convert<std::int64_t>(NAN) == 0);
}
