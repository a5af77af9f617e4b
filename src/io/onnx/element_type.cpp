#include "io/onnx/element_type.hpp"

#include <algorithm>
#include <optional>

#include "core/fail.hpp"

namespace pullback::onnx {
namespace {

struct ElementType {
  std::string_view name;
  std::optional<DType> dtype;
};

// In the order of their numbers.
constexpr ElementType element_types[] = {{"UNDEFINED"},
                                         {"FLOAT", float32},
                                         {"UINT8", uint8},
                                         {"INT8", int8},
                                         {"UINT16", uint16},
                                         {"INT16", int16},
                                         {"INT32", int32},
                                         {"INT64", int64},
                                         {"STRING"},
                                         {"BOOL", boolean},
                                         {"FLOAT16", float16},
                                         {"DOUBLE", float64},
                                         {"UINT32", uint32},
                                         {"UINT64", uint64},
                                         {"COMPLEX64"},
                                         {"COMPLEX128"},
                                         {"BFLOAT16", bfloat16},
                                         {"FLOAT8E4M3FN"},
                                         {"FLOAT8E4M3FNUZ"},
                                         {"FLOAT8E5M2"},
                                         {"FLOAT8E5M2FNUZ"},
                                         {"UINT4"},
                                         {"INT4"},
                                         {"FLOAT4E2M1"},
                                         {"FLOAT8E8M0"},
                                         {"UINT2"},
                                         {"INT2"},
                                         {"FLOAT6E2M3"},
                                         {"FLOAT6E3M2"}};

}  // namespace

bool lacks_dtype(std::int64_t element_type) {
  return element_type >= std::ssize(element_types) ||
         (element_type > 0 && !element_types[element_type].dtype);
}

std::optional<DType> byte_for_4_bits(std::int64_t element_type) {
  constexpr std::int64_t unsigned_type = 21, signed_type = 22;
  if (element_type != unsigned_type && element_type != signed_type) return {};
  return element_type == signed_type ? int8 : uint8;
}

DType to_dtype(std::int64_t element_type) {
  const bool is_known = element_type >= 0 && element_type < std::ssize(element_types);
  if (is_known) {
    if (const std::optional<DType> dtype = element_types[element_type].dtype) return *dtype;
  }
  fail(
      "the element type {} is not supported. Tensors hold bool, integers of 8 to 64 bits, or "
      "floats of 16 to 64 bits.",
      is_known ? std::string(element_types[element_type].name) : std::to_string(element_type));
}

std::int64_t to_element_type(DType dtype) {
  return std::ranges::find(element_types, std::optional(dtype), &ElementType::dtype) -
         element_types;
}

}  // namespace pullback::onnx
