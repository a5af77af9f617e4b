#include "io/tensors/float8.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace pullback::io {
namespace {

struct Float8Format {
  std::string_view name;
  int fraction_bits, bias;
  /// Which patterns are no numbers: IEEE's top exponent, all ones beside the sign, or that of -0.
  enum { top_exponent, all_ones, negative_zero } reserved;
};

constexpr std::array float8_formats = {
    Float8Format{"F8_E5M2", 2, 15, Float8Format::top_exponent},
    Float8Format{"F8_E4M3", 3, 7, Float8Format::all_ones},
    Float8Format{"F8_E5M2FNUZ", 2, 16, Float8Format::negative_zero},
    Float8Format{"F8_E4M3FNUZ", 3, 8, Float8Format::negative_zero},
    Float8Format{"F8_E8M0", 0, 127, Float8Format::all_ones}};

float float8_value(int bits, const Float8Format& format) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  // A bare exponent has no sign and no zero.
  if (format.fraction_bits == 0) return bits == 0xff ? nan : std::ldexp(1.0F, bits - format.bias);
  const int one = 1 << format.fraction_bits;
  const int exponent = (bits & 0x7f) / one, fraction = bits % one;
  const float sign = bits < 0x80 ? 1 : -1;
  if (format.reserved == Float8Format::top_exponent && exponent == 0x7f / one)
    return fraction == 0 ? sign * std::numeric_limits<float>::infinity() : nan;
  if (format.reserved == Float8Format::all_ones && (bits & 0x7f) == 0x7f) return nan;
  if (format.reserved == Float8Format::negative_zero && bits == 0x80) return nan;
  return sign * std::ldexp(static_cast<float>(exponent == 0 ? fraction : one + fraction),
                           std::max(exponent, 1) - format.bias - format.fraction_bits);
}

}  // namespace

bool is_float8(std::string_view format) {
  return std::ranges::count(float8_formats, format, &Float8Format::name) > 0;
}

Tensor widen_float8(const Tensor& bits, std::string_view format) {
  const Float8Format& found = *std::ranges::find(float8_formats, format, &Float8Format::name);
  std::array<float, 256> values = {};
  for (int pattern = 0; pattern < 256; ++pattern) values[pattern] = float8_value(pattern, found);
  Tensor wide(float32, bits.shape());
  std::ranges::transform(bits.values<std::uint8_t>(), wide.mutable_values<float>().begin(),
                         [&](std::uint8_t pattern) { return values[pattern]; });
  return wide;
}

}  // namespace pullback::io
