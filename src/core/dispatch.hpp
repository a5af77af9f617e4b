// From a dtype to its C++ type: `dispatch(dtype, [&]<class T>() { ... })`.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/fail.hpp"
#include "pullback/dtype.hpp"

namespace pullback {

constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

/// Calls `body` with whichever of the types has this dtype.
template <class T, class... Rest, class Body>
decltype(auto) dispatch_among(DType dtype, const Body& body) {
  if (dtype == dtype_of<T>) return body.template operator()<T>();
  if constexpr (sizeof...(Rest) > 0) {
    return dispatch_among<Rest...>(dtype, body);
  } else {
    fail("{} is not supported here.", to_string(dtype));
  }
}

/// float and double. Kernels never see the half types, which are widened around them.
template <class Body>
decltype(auto) dispatch_floating(DType dtype, const Body& body) {
  return dispatch_among<float, double>(dtype, body);
}

/// The eight integer types.
template <class Body>
decltype(auto) dispatch_integer(DType dtype, const Body& body) {
  return dispatch_among<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                        std::uint16_t, std::uint32_t, std::uint64_t>(dtype, body);
}

/// The integers, float and double.
template <class Body>
decltype(auto) dispatch_numeric(DType dtype, const Body& body) {
  return is_floating(dtype) ? dispatch_floating(dtype, body) : dispatch_integer(dtype, body);
}

/// All 13 types.
template <class Body>
decltype(auto) dispatch(DType dtype, const Body& body) {
  return dtype == boolean || is_half(dtype) ? dispatch_among<bool, Float16, BFloat16>(dtype, body)
                                            : dispatch_numeric(dtype, body);
}

/// The unsigned integer of that many bytes, for code that only moves elements.
template <class Body>
decltype(auto) dispatch_size(std::size_t size, const Body& body) {
  const DType word = size == 1 ? uint8 : size == 2 ? uint16 : size == 4 ? uint32 : uint64;
  return dispatch_among<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(word, body);
}

/// One element as another type, defined for every value: integers wrap; a float becomes an integer
/// by truncating and saturating, with 0 for NaN; whatever is not zero is true.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (is_half(dtype_of<From>)) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (is_half(dtype_of<To>)) {
    return To(static_cast<double>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{0};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace pullback
