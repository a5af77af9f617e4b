// Numbers, extents and tensors in JSON. Whatever is written reads back with the same bits.
#pragma once

#include <string>

#include "io/json/json.hpp"
#include "pullback/tensor.hpp"

namespace pullback::io {

/// A value as bool, std::int64_t, std::uint64_t or double. Throws if it does not fit.
template <class T>
T read_number(const Json& value);

/// Whether the value is a number, or text that stands for one, such as "NaN".
bool is_number(const Json& value);

std::string number_text(double value);

/// An integer, or an expression in quotation marks.
Dim read_dim(const Json& value);
std::string dim_text(const Dim& dim);

DType read_dtype(const Json& value);

/// The elements of a tensor, from a flat list or from lists nested as the shape is.
Tensor read_data(const Json& value, DType dtype, const Ints& shape);

/// A flat list, or the bare element of a scalar.
std::string data_text(const Tensor& tensor);

}  // namespace pullback::io
