#include "graph/schema.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/format.hpp"

namespace pullback {
namespace {

template <class T>
const T* held(const Attr& attr) {
  return std::get_if<T>(&attr.value());
}

std::optional<std::int64_t> as_integer(const Attr& attr) {
  if (const auto* integer = held<std::int64_t>(attr)) return *integer;
  if (const auto* dim = held<Dim>(attr); dim != nullptr && dim->is_constant()) return dim->value();
  const auto* number = held<double>(attr);
  if (number == nullptr || *number != std::trunc(*number) || std::abs(*number) >= 0x1p63) return {};
  return static_cast<std::int64_t>(*number);
}

std::optional<double> as_number(const Attr& attr) {
  if (const auto* number = held<double>(attr)) return *number;
  if (const auto integer = as_integer(attr)) return static_cast<double>(*integer);
  return {};
}

std::optional<Dim> as_dim(const Attr& attr) {
  if (const auto* dim = held<Dim>(attr)) return *dim;
  if (const auto* text = held<std::string>(attr)) return Dim(*text);
  if (const auto integer = as_integer(attr)) return Dim(*integer);
  return {};
}

// Converts each item of any list. A single value counts as a list of one.
template <class T>
std::optional<std::vector<T>> as_list(const Attr& attr,
                                      std::optional<T> (*convert_item)(const Attr&)) {
  if (const auto* list = held<std::vector<T>>(attr)) return *list;
  std::vector<Attr> items = {attr};
  if (const auto* list = held<Ints>(attr)) items.assign(list->begin(), list->end());
  if (const auto* list = held<Shape>(attr)) items.assign(list->begin(), list->end());
  if (const auto* list = held<std::vector<double>>(attr)) items.assign(list->begin(), list->end());
  std::vector<T> converted;
  for (const Attr& item : items) {
    const std::optional<T> value = convert_item(item);
    if (!value) return {};
    converted.push_back(*value);
  }
  return converted;
}

Attr as_text(const AttrSpec& spec, const Attr& attr) {
  const auto* choice = held<Attr::Choice>(attr);
  if (choice != nullptr && choice->index < spec.choices.size()) return spec.choices[choice->index];
  const auto* text = held<std::string>(attr);
  if (text == nullptr) return {};
  if (spec.choices.empty()) return attr;
  for (const std::string& known : spec.choices) {
    if (same_word(*text, known)) return known;
  }
  fail("unknown {} \"{}\". Use {}.", spec.name, *text, list_in_words(spec.choices));
}

// Absent if there is no conversion.
Attr converted_attr(const AttrSpec& spec, const Attr& value) {
  switch (spec.type) {
    case AttrType::flag: {
      const std::int64_t integer = as_integer(value).value_or(-1);
      if (integer == 0 || integer == 1) return integer == 1;
      return held<bool>(value) != nullptr ? value : Attr();
    }
    case AttrType::integer: return as_integer(value);
    case AttrType::number: return as_number(value);
    case AttrType::text: return as_text(spec, value);
    case AttrType::dtype:
      if (const auto* name = held<std::string>(value)) return parse_dtype(*name);
      return held<DType>(value) != nullptr ? value : Attr();
    case AttrType::dim: return as_dim(value);
    case AttrType::integers: return as_list(value, as_integer);
    case AttrType::numbers: return as_list(value, as_number);
    case AttrType::dims: return as_list(value, as_dim);
    default: return held<Subgraph>(value) != nullptr ? value : Attr();
  }
}

}  // namespace

std::size_t attr_index(std::span<const AttrSpec> schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &AttrSpec::name);
  if (found != schema.end()) return static_cast<std::size_t>(found - schema.begin());
  std::vector<std::string> known;
  for (const AttrSpec& spec : schema) known.push_back(spec.name);
  fail("unknown attribute \"{}\".{}", name,
       known.empty() ? " There are none." : suggest(name, known));
}

Attr conform(const AttrSpec& spec, const Attr& value) {
  if (value.is_absent()) return value;
  Attr result = converted_attr(spec, value);
  if (result.is_absent()) fail("{} must be {}, not {}.", spec.name, describe(spec.type), value);
  return result;
}

std::vector<Attr> resolve_attrs(std::span<const AttrSpec> schema, const Attrs& given) {
  std::vector<Attr> values(schema.size());
  for (const auto& [name, value] : given) {
    const std::size_t index = attr_index(schema, name);
    if (!values[index].is_absent()) fail("the attribute \"{}\" is given twice.", name);
    values[index] = conform(schema[index], value);
  }
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (!values[i].is_absent()) continue;
    if (!schema[i].default_value) {
      fail("the attribute \"{}\" ({}) is missing.", schema[i].name, describe(schema[i].type));
    }
    values[i] = conform(schema[i], *schema[i].default_value);
  }
  return values;
}

std::size_t choice_position(const AttrSpec& spec, const Attr& value) {
  const auto found = std::ranges::find(spec.choices, std::get<std::string>(value.value()));
  return static_cast<std::size_t>(found - spec.choices.begin());
}

std::string_view describe(AttrType type) {
  constexpr std::array<std::string_view, 11> words = {
      "nothing", "true or false", "an integer",         "a number",          "text",
      "a dtype", "an extent",     "a list of integers", "a list of numbers", "a list of extents",
      "a graph"};
  return enumerator_name(type, words, "AttrType");
}

AttrSpec layout_attr() { return {"layout", AttrType::text, "NCHW", {"NCHW", "NHWC"}}; }

}  // namespace pullback
