#include "capi/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "pullback/io.hpp"

namespace pullback::capi {
namespace {

using Json = nlohmann::json;

thread_local std::string latest_message;
thread_local const char* latest_error = "";

Json parsed(const char* text, const Json& nothing) {
  if (text == nullptr || *text == '\0') return nothing;
  constexpr int most_depth = 256;
  const auto is_shallow = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > most_depth) throw Error("the JSON text is nested too deeply.");
    return true;
  };
  Json value = Json::parse(text, is_shallow, /*allow_exceptions=*/false);
  if (value.type() == nothing.type()) return value;
  throw Error(fmt::format("expected a JSON {}, not {}.", nothing.is_array() ? "list" : "object",
                          printable(text)));
}

std::int64_t integer_of(const Json& value) {
  if (value.is_number_integer() && (!value.is_number_unsigned() || value.get<std::int64_t>() >= 0))
    return value;
  throw Error(fmt::format("expected an integer of 64 bits, not {}.", value.dump()));
}

Dim dim_of(const Json& value) {
  return value.is_string() ? Dim(value.get<std::string>()) : Dim(integer_of(value));
}

Shape shape_in(const Json& list) {
  Shape shape;
  for (const Json& extent : list) shape.push_back(dim_of(extent));
  return shape;
}

// The op's schema converts it further. An object is a body, spelled as in a graph file.
Attr attr_of(Json value) {
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_float()) return value.get<double>();
  if (value.is_number()) return integer_of(value);
  if (value == "Infinity" || value == "-Infinity")
    return value == "Infinity" ? HUGE_VAL : -HUGE_VAL;
  if (value.is_string()) return value.get<std::string>();
  if (value.is_object()) {
    value.update({{"format", "pullback"}, {"version", 1}});
    return std::make_shared<const Graph>(from_json(value.dump()));
  }
  if (std::ranges::all_of(value, &Json::is_number) &&
      std::ranges::any_of(value, &Json::is_number_float))
    return value.get<std::vector<double>>();
  return shape_in(value);
}

}  // namespace

pb_status failure() noexcept {
  pb_status status = PB_ERROR;
  latest_error = "something other than an exception of C++ was thrown.";
  try {
    try {
      throw;
    } catch (const std::exception& error) {
      if (dynamic_cast<const LimitError*>(&error) != nullptr) status = PB_LIMIT;
      if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) throw;
      latest_message = error.what();
      latest_error = latest_message.c_str();
    }
  } catch (const std::bad_alloc&) {
    latest_error = "the system has no more memory.";
    return PB_LIMIT;
  } catch (...) {
    return PB_ERROR;
  }
  return status;
}

std::vector<Var> variables_of(pb_var* const* handles, int count, const char* name) {
  std::vector<Var> variables;
  for (const pb_var* handle : items(handles, count, name))
    variables.push_back(handle == nullptr ? Var() : handle->variable);
  return variables;
}

DType checked_dtype(int number) {
  static_assert(PB_FLOAT64 == static_cast<int>(float64));
  if (number < 0 || number > PB_FLOAT64) throw Error(fmt::format("{} is no dtype.", number));
  return static_cast<DType>(number);
}

Tensor borrowed(const pb_array* array) {
  const std::span shape =
      items(required(array, "the array")->shape, array->rank, "an array's shape");
  return Tensor::borrow(checked_dtype(array->dtype), Ints(shape.begin(), shape.end()), array->data);
}

void borrow_all(std::span<const pb_array> arrays, std::vector<Tensor>& tensors) {
  tensors.resize(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const pb_array& array = arrays[i];
    if (tensors[i].data() != array.data || tensors[i].dtype() != checked_dtype(array.dtype) ||
        !std::ranges::equal(tensors[i].shape(), items(array.shape, array.rank, "an array's shape")))
      tensors[i] = borrowed(&array);
  }
}

Shape parse_shape(const char* text) { return shape_in(parsed(text, Json::array())); }

Attrs parse_attrs(const char* text) {
  const Json object = parsed(text, Json::object());
  Attrs attrs;
  for (const auto& member : object.items())
    attrs.emplace_back(member.key(), attr_of(member.value()));
  return attrs;
}

Bindings parse_dims(const char* text) {
  const Json object = parsed(text, Json::object());
  Bindings dims;
  for (const auto& member : object.items()) dims[member.key()] = integer_of(member.value());
  return dims;
}

}  // namespace pullback::capi

const char* pb_last_error() { return pullback::capi::latest_error; }
