// Lets fmt print dtypes, dims and shapes.
#pragma once

#include <fmt/format.h>

#include "pullback/dim.hpp"
#include "pullback/dtype.hpp"

namespace pullback {

/// "[2, 3]".
inline std::string to_string(const Ints& values) { return to_string(to_shape(values)); }

/// A formatter for whatever has a `to_string`.
struct TextFormatter : fmt::formatter<fmt::string_view> {
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    return formatter::format(to_string(value), context);
  }
};

}  // namespace pullback

template <>
struct fmt::formatter<pullback::DType> : pullback::TextFormatter {};
template <>
struct fmt::formatter<pullback::Dim> : pullback::TextFormatter {};
template <>
struct fmt::formatter<pullback::Shape> : pullback::TextFormatter {};
template <>
struct fmt::formatter<pullback::Ints> : pullback::TextFormatter {};
