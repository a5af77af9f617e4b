// NumPy's format for one array.
#pragma once

#include <string_view>

#include "io/files/file.hpp"
#include "pullback/tensor.hpp"

namespace pullback::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The array is sound, but no dtype holds its elements.
struct ForeignElements : Error {
  using Error::Error;
};

/// Reads versions 1 to 3, from bytes that start with the magic.
Tensor read_npy(const FileBytes& file);

/// All that precedes the elements.
std::string npy_header(const Tensor& tensor);

}  // namespace pullback::io
