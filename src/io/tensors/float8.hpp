// The 8-bit floating-point formats of safetensors, which float32 holds exactly.
#pragma once

#include <string_view>

#include "pullback/tensor.hpp"

namespace pullback::io {

/// Whether safetensors has such a format of this name, as "F8_E4M3".
bool is_float8(std::string_view format);

/// The float32 values that a uint8 tensor's bits stand for in that format.
Tensor widen_float8(const Tensor& bits, std::string_view format);

}  // namespace pullback::io
