// Quantised weights, as the op `dequantize` takes them.
#pragma once

#include "io/onnx/import/call.hpp"

namespace pullback::onnx {

/// For a DequantizeLinear of a large constant. None for any other.
Var dequantized_weights(Call& call, std::int64_t axis, std::int64_t block);

Results convert_matmul_n_bits(Call& call);
Results convert_gather_block_quantized(Call& call);

}  // namespace pullback::onnx
