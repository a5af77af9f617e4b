// Between dtypes and the numbers of TensorProto.DataType.
#pragma once

#include <optional>

#include "pullback/dtype.hpp"

namespace pullback::onnx {

/// Whether the type is one of ONNX's that has no dtype.
bool lacks_dtype(std::int64_t element_type);

/// For INT4 and UINT4, the dtype in which an import holds their elements, one to a byte.
std::optional<DType> byte_for_4_bits(std::int64_t element_type);

/// Throws for a type that has no dtype, such as STRING or INT4.
DType to_dtype(std::int64_t element_type);

std::int64_t to_element_type(DType dtype);

}  // namespace pullback::onnx
