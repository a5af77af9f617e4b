#include "io/json/json_data.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "core/dispatch.hpp"
#include "core/format.hpp"
#include "core/memory.hpp"

namespace pullback::io {
namespace {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

template <class T>
BitsOf<T> bits_of(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

// JSON has no numbers for these.
std::optional<double> named_number(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (same_word(text, "NaN")) return std::copysign(std::numeric_limits<double>::quiet_NaN(), sign);
  if (!same_word(text, "Infinity") && !same_word(text, "inf")) return {};
  return sign * std::numeric_limits<double>::infinity();
}

template <class T>
std::optional<T> from_bit_pattern(std::string_view text) {
  if (!text.starts_with("0x") || text.size() != 2 + 2 * sizeof(T)) return {};
  BitsOf<T> bits = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + 2, end, bits, 16).ptr != end) return {};
  return std::bit_cast<T>(bits);
}

template <class T>
T read_floating(const Json& value) {
  if (value.is_string()) {
    if (const auto named = named_number(read_text(value))) return convert<T>(*named);
    if (const auto pattern = from_bit_pattern<T>(read_text(value))) return *pattern;
  }
  if (!value.is_number()) fail_expected("a number", value);
  const T number = convert<T>(value.get<double>());
  if (std::isinf(convert<double>(number))) {
    fail("{} does not fit in {}.", dump_json(value), dtype_of<T>);
  }
  return number;
}

template <class T>
T read_integer(const Json& value) {
  const auto narrow = [](auto integer) {
    if (!std::in_range<T>(integer)) fail("{} does not fit in {}.", integer, dtype_of<T>);
    return static_cast<T>(integer);
  };
  if (value.is_number_unsigned()) return narrow(value.get<std::uint64_t>());
  if (value.is_number_integer()) return narrow(value.get<std::int64_t>());
  const double* number = value.get_ptr<const double*>();
  if (number == nullptr || *number != std::trunc(*number)) fail_expected("an integer", value);
  // From here on, parsing may have rounded the number to a neighbour.
  if (std::abs(*number) >= 0x1p53) {
    fail("{} is not exact as {}. Write an integer in its range, without a point or an exponent.",
         *number, dtype_of<T>);
  }
  return narrow(static_cast<std::int64_t>(*number));
}

bool read_bool(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (!value.is_number() || (value.get<double>() != 0 && value.get<double>() != 1)) {
    fail_expected("true or false", value);
  }
  return value.get<double>() == 1;
}

// The double that the text of `to_chars(arguments...)` reads as.
template <class... Arguments>
double as_printed(Arguments... arguments) {
  std::array<char, 32> text;
  double parsed = 0;
  std::from_chars(text.data(),
                  std::to_chars(text.data(), text.data() + text.size(), arguments...).ptr, parsed);
  return parsed;
}

// A double with few digits that rounds to `value`. Reading rounds twice, to double and then to T,
// so even a float's own shortest digits can miss it: 7.038531e-26 does.
template <class T>
double with_few_digits(T value) {
  const auto exact = convert<double>(value);
  const auto reads_back = [&](double near) { return bits_of(convert<T>(near)) == bits_of(value); };
  if constexpr (std::is_same_v<T, double>) return exact;
  if constexpr (std::is_same_v<T, float>) {
    if (const double near = as_printed(value); reads_back(near)) return near;
  }
  for (int digits = 1;; ++digits) {
    const double near = as_printed(exact, std::chars_format::general, digits);
    if (reads_back(near)) return near;
  }
}

template <class T>
std::string element_text(T value) {
  if constexpr (std::is_integral_v<T>) {
    return fmt::to_string(value);
  } else {
    const auto number = convert<double>(value);
    // Many parsers read -0 as the integer 0.
    if (number == 0) return std::signbit(number) ? "-0.0" : "0";
    if (std::isfinite(number)) return fmt::to_string(with_few_digits(value));
    for (const char* name : {"Infinity", "-Infinity", "NaN", "-NaN"}) {
      if (bits_of(convert<T>(*named_number(name))) == bits_of(value)) return quote(name);
    }
    return fmt::format("\"{:#x}\"", bits_of(value));
  }
}

// The elements in row-major order, found level by level before the tensor is allocated.
std::vector<const Json*> elements_of(const Json& data, DType dtype, const Ints& shape) {
  const std::size_t count = dense_bytes(dtype, shape) / size_of(dtype);
  std::vector<const Json*> level = {&data};
  if (!data.is_array() || data.empty() || !data.front().is_array()) {
    const std::size_t given = data.is_array() ? data.size() : 1;
    if (given != count) {
      fail("{}{} has {} elements, but {} are given.", dtype, shape, count, given);
    }
    if (data.is_array()) level = list_of([](const Json& item) { return &item; })(data);
    return level;
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<const Json*> next;
    for (const Json* list : level) {
      if (!list->is_array() || std::cmp_not_equal(list->size(), shape[axis])) {
        fail("axis {} of {}{} needs lists of {}, but there is {}.", axis, dtype, shape, shape[axis],
             list->is_array() ? fmt::format("one of {}", list->size()) : "a single value");
      }
      for (const Json& item : *list) next.push_back(&item);
    }
    level = std::move(next);
  }
  return level;
}

}  // namespace

template <class T>
T read_number(const Json& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return read_bool(value);
  } else if constexpr (std::is_integral_v<T>) {
    return read_integer<T>(value);
  } else {
    return read_floating<T>(value);
  }
}

template bool read_number(const Json&);
template std::int64_t read_number(const Json&);
template std::uint64_t read_number(const Json&);
template double read_number(const Json&);

bool is_number(const Json& value) {
  return value.is_number() || (value.is_string() && named_number(read_text(value)));
}

std::string number_text(double value) { return element_text(value); }

Dim read_dim(const Json& value) {
  if (value.is_string()) return read_text(value);
  if (!value.is_number()) fail_expected("an integer or a name such as \"batch\"", value);
  return read_number<std::int64_t>(value);
}

std::string dim_text(const Dim& dim) {
  return dim.is_constant() ? to_string(dim) : quote(to_string(dim));
}

DType read_dtype(const Json& value) { return parse_dtype(read_text(value)); }

Tensor read_data(const Json& value, DType dtype, const Ints& shape) {
  const std::vector<const Json*> elements = elements_of(value, dtype, shape);
  Tensor tensor(dtype, shape);
  std::size_t i = 0;
  with_context([&] { return fmt::format("element {}", i); },
               [&] {
                 dispatch(dtype, [&]<class T>() {
                   const std::span<T> values = tensor.mutable_values<T>();
                   for (; i < values.size(); ++i) values[i] = read_number<T>(*elements[i]);
                 });
               });
  return tensor;
}

std::string data_text(const Tensor& tensor) {
  std::string text;
  dispatch(tensor.dtype(), [&]<class T>() {
    for (const T value : tensor.values<T>()) {
      if (!text.empty()) text += ", ";
      text += element_text(value);
    }
  });
  return tensor.rank() == 0 ? text : "[" + text + "]";
}

}  // namespace pullback::io
