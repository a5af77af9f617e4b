// NumPy's format for one array.
#pragma once

#include <string_view>

#include "io/files/file.hpp"
#include "pullback/tensor.hpp"

namespace pullback::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Reads versions 1 to 3, from bytes that start with the magic.
Tensor read_npy(const FileBytes& file);

void write_npy(const Tensor& tensor, AtomicFile& file);

}  // namespace pullback::io
