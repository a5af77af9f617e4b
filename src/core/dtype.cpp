#include "pullback/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "core/dispatch.hpp"

namespace pullback {
namespace {

constexpr std::array<std::string_view, 13> dtype_names = {
    "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",  "uint16",
    "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};

// Rounds once, straight from the double's bits, to a 16-bit format with `Fraction` fraction bits.
template <int Fraction>
std::uint16_t round_to_half(double value) {
  constexpr int bias = (1 << (14 - Fraction)) - 1;
  constexpr std::uint64_t infinity = std::uint64_t{2 * bias + 1} << Fraction;
  constexpr std::uint64_t one = 1;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t sign = bits >> 63 << 15;
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | infinity | one << (Fraction - 1));

  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + bias;
  const int dropped = std::min(63, 52 - Fraction + std::max(0, 1 - exponent));
  const std::uint64_t significand = (bits & ((one << 52) - 1)) | one << 52;
  const std::uint64_t odd = significand >> dropped & 1;
  const std::uint64_t rounded = (significand + (one << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading one adds to the exponent field, and so does a carry out of the fraction.
  const auto field = static_cast<std::uint64_t>(std::max(0, exponent - 1)) << Fraction;
  return static_cast<std::uint16_t>(sign | std::min(infinity, field + rounded));
}

}  // namespace

Float16::Float16(double value) : bits(round_to_half<10>(value)) {}

Float16::operator float() const {
  const std::uint32_t magnitude = bits & 0x7fffU;
  const float value = magnitude >= 0x7c00U ? std::bit_cast<float>(magnitude << 13 | 0x7f800000U)
                      : magnitude >= 0x400U
                          ? std::bit_cast<float>((magnitude << 13) + ((127U - 15U) << 23))
                          : static_cast<float>(magnitude) * 0x1p-24F;
  return (bits & 0x8000U) != 0 ? -value : value;
}

BFloat16::BFloat16(double value) : bits(round_to_half<7>(value)) {}

BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::size_t size_of(DType dtype) {
  return dispatch(dtype, []<class T>() { return sizeof(T); });
}

std::string_view to_string(DType dtype) { return enumerator_name(dtype, dtype_names, "DType"); }

DType parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < dtype_names.size(); ++i) {
    if (same_word(name, dtype_names[i])) return static_cast<DType>(i);
  }
  const std::vector<std::string> known(dtype_names.begin(), dtype_names.end());
  fail("unknown dtype \"{}\".{}", name, suggest(name, known));
}

DType promote(DType a, DType b) {
  // The enumeration runs from bool over signed and unsigned integers to floats, narrow to wide.
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (low == float16 && high == bfloat16) return float32;
  if (low == boolean || is_floating(high) || is_unsigned(low) == is_unsigned(high)) return high;
  if (high == uint64) {
    fail("no integer dtype holds both {} and uint64. Cast one of them first.", to_string(low));
  }
  return std::max(low, high == uint8 ? int16 : high == uint16 ? int32 : int64);
}

}  // namespace pullback
