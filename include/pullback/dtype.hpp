// Element types and their promotion.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace pullback {

/// The type of a tensor's elements.
enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
};
using enum DType;

/// An IEEE binary16 number. It is stored as such and computed with as a float.
struct Float16 {
  Float16() = default;
  /// Rounds to nearest, ties to even.
  explicit Float16(double value);
  explicit operator float() const;
  std::uint16_t bits;
};

/// The upper half of a float. It is stored as such and computed with as a float.
struct BFloat16 {
  BFloat16() = default;
  /// Rounds to nearest, ties to even.
  explicit BFloat16(double value);
  explicit operator float() const;
  std::uint16_t bits;
};

/// The dtype whose elements are of the C++ type T.
template <class T>
inline constexpr DType dtype_of = [] {
  static_assert(std::is_integral_v<T> || std::is_same_v<T, Float16> ||
                    std::is_same_v<T, BFloat16> || std::is_same_v<T, float> ||
                    std::is_same_v<T, double>,
                "T is not the element type of any dtype");
  constexpr DType by_size[3][4] = {{uint8, uint16, uint32, uint64},
                                   {int8, int16, int32, int64},
                                   {float16, float16, float32, float64}};
  const int row = !std::is_integral_v<T> ? 2 : std::is_signed_v<T> ? 1 : 0;
  if (std::is_same_v<T, bool>) return boolean;
  return std::is_same_v<T, BFloat16> ? bfloat16 : by_size[row][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
}();

/// The kinds of dtype. bool is none of them.
constexpr bool is_floating(DType dtype) { return dtype >= float16; }
constexpr bool is_integer(DType dtype) { return dtype >= int8 && dtype <= uint64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= uint8 && dtype <= uint64; }

/// Bytes per element.
std::size_t size_of(DType dtype);

/// The name that files and messages use: "bool", "int8", ..., "float64".
std::string_view to_string(DType dtype);

/// The dtype of that name, in any letter case.
DType parse_dtype(std::string_view name);

/// The dtype in which two operands meet; the same in either order. Throws for uint64 with a signed
/// integer, since no integer holds both.
DType promote(DType a, DType b);

}  // namespace pullback
#pragma GCC visibility pop
