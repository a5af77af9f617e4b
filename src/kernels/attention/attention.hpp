// Attention and its gradient, one block of queries at a time. Only that block's scores are ever
// stored, and the gradient computes them again.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/tiling/axis.hpp"
#include "kernels/tiling/offsets.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// Which queries get weights of 0: none, those that see no key, or those whose weights are NaN.
enum class Clearing : std::uint8_t { none, blind, nan };

/// One matrix for each head of each example. Element (r, c) of matrix h lies at
/// heads[h] + r * row + c * column. An absent operand has no heads.
struct HeadLayout {
  Offsets heads;
  std::int64_t row = 0, column = 0;
};

/// A weight is dropped if the uniform number at its place among all scores is below the rate, and
/// else multiplied by the gain. The random key is the kernel's seventh input.
struct AttentionDropout {
  float rate;
  double gain;
  std::int64_t stream;

  bool operator==(const AttentionDropout&) const = default;
};

/// softmax(where(visible, scale * query key', fill) + bias) value. No extent is 0. Adjacent heads
/// share one of key and value if those have fewer.
struct AttentionLayout {
  std::int64_t queries, keys, features, value_features;
  HeadLayout query, key, value;
  /// These are [queries, keys] and have the dtype of the others; `visible` holds 0 and 1.
  HeadLayout bias, visible;
  /// The result, whose columns must be adjacent, or else its gradient.
  HeadLayout result;
  double scale, fill;
  /// Query i sees no key after i + causal_offset.
  std::optional<std::int64_t> causal_offset;
  Clearing clearing;
  std::optional<AttentionDropout> dropout = {};
};

/// Their columns must be adjacent.
struct AttentionGradients {
  HeadLayout query, key, value;
  /// Whether all three lie in the first output.
  bool together;
};

/// (query, key, value, bias, visible) -> result.
ScratchKernel attention_kernel(DType dtype, AttentionLayout layout, int threads);

/// (query, key, value, bias, visible, gradient of the result) -> gradients of the first three.
ScratchKernel attention_backward_kernel(DType dtype, AttentionLayout layout,
                                        AttentionGradients gradients, int threads);

}  // namespace pullback::kernels
