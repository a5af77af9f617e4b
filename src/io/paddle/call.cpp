#include "io/paddle/call.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/json/json_data.hpp"
#include "ops/kit/infinity.hpp"

namespace pullback::paddle {
namespace {

// An attribute has its contents under "D". So has each item of an array.
const io::Json& contents_of(const io::Json& value) {
  const io::Json* contents = value.is_object() ? io::JsonObject(value).find("D") : &value;
  if (contents == nullptr) io::fail_expected("an attribute's value", value);
  return *contents;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth of the JSON is bounded.
double number_in(const io::Json& value) {
  if (value.contains("VD")) {
    const std::string& word = io::read_text(value["VD"]);
    return word == "INF" ? ops::infinity : word == "-INF" ? -ops::infinity : std::nan("");
  }
  const io::Json& contents = contents_of(value);
  // A scalar is the name of its dtype, and then its value.
  if (contents.is_array() && contents.size() == 2) return number_in(contents[1]);
  return contents.is_boolean() ? contents.get<bool>() : io::read_number<double>(contents);
}

std::int64_t integer_in(const io::Json& value) {
  return io::read_number<std::int64_t>(contents_of(value));
}

}  // namespace

DType Call::result_dtype() const {
  if (operation_.outputs.empty() || !operation_.outputs[0].dtype)
    fail("the type of its result is not supported.");
  return *operation_.outputs[0].dtype;
}

const Value& Call::value(std::size_t index) {
  static const Value none;
  read_inputs_.insert(index);
  if (index >= operation_.inputs.size() || operation_.inputs[index] == 0) return none;
  const auto found = values_.find(operation_.inputs[index]);
  if (found == values_.end())
    fail("its input {} is a value that is not supported, or that nothing gives.", index);
  return found->second;
}

Var Call::optional_input(std::size_t index) {
  if (const Var* tensor = std::get_if<Var>(&value(index))) return *tensor;
  fail("its input {} is a list, but must be a tensor.", index);
}

Var Call::input(std::size_t index) {
  if (!optional_input(index).exists()) fail("its input {} is missing.", index);
  return optional_input(index);
}

Vars Call::list(std::size_t index) {
  if (const Vars* items = std::get_if<Vars>(&value(index))) return *items;
  return optional_input(index).exists() ? Vars{input(index)} : Vars();
}

Var Call::vector(std::size_t index) {
  Vars parts = list(index);
  if (parts.empty()) return onnx::int_list(graph_, {});
  for (Var& part : parts) part = reshape(cast(part, int64), {element_count(part.shape())});
  return parts.size() == 1 ? parts[0] : concat(parts);
}

Ints Call::known_integers(std::size_t index) {
  const Var given = vector(index);
  if (given.dim(0) == 0) return {};
  if (const std::optional<Ints> known = onnx::known_ints(given)) return *known;
  fail("its input {} must be known when the program is saved.", index);
}

std::int64_t Call::known_integer(std::size_t index) {
  const Ints known = known_integers(index);
  if (known.size() != 1) fail("its input {} must be one integer.", index);
  return known[0];
}

double Call::known_number(std::size_t index) {
  if (const std::optional<double> known = onnx::known_number(input(index))) return *known;
  fail("its input {} must be one number that is known when the program is saved.", index);
}

void Call::define(std::size_t index, Value result) {
  if (index >= operation_.outputs.size()) fail("it lacks its result {}.", index);
  values_[operation_.outputs[index].id] = std::move(result);
}

const io::Json& Call::attribute(std::string_view name) {
  if (!has(name)) fail("the attribute {} is missing.", name);
  ignore(name);
  return *operation_.attributes.find(name)->second;
}

bool Call::flag(std::string_view name) { return number(name) != 0; }
std::int64_t Call::integer(std::string_view name) { return integer_in(attribute(name)); }
double Call::number(std::string_view name) { return number_in(attribute(name)); }
std::string Call::text(std::string_view name) {
  return io::read_text(contents_of(attribute(name)));
}
Ints Call::integers(std::string_view name) {
  return io::list_of(integer_in)(contents_of(attribute(name)));
}
std::vector<double> Call::numbers(std::string_view name) {
  return io::list_of(number_in)(contents_of(attribute(name)));
}

Layout Call::layout(std::string_view name) {
  return text(name).ends_with('C') ? Layout::NHWC : Layout::NCHW;
}

void Call::require_all_read() const {
  // The dtype is taken from the declared result.
  constexpr std::array idle = {"struct_name", "place",    "dtype",    "stop_gradient",
                               "persistable", "op_role",  "chunk_id", "is_inplace",
                               "origin_id",   "op_device"};
  for (const auto& attribute : operation_.attributes) {
    if (!read_attributes_.contains(attribute.first) &&
        std::ranges::count(idle, attribute.first) == 0)
      fail("the attribute {} is not supported.", attribute.first);
  }
  for (std::size_t i = 0; i < operation_.inputs.size(); ++i) {
    if (operation_.inputs[i] != 0 && !read_inputs_.contains(i))
      fail("its input {} is not supported.", i);
  }
}

}  // namespace pullback::paddle
