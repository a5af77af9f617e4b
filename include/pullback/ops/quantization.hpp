// Numbers that are stored as small integers. `quantize` in transform.hpp makes a model use them.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `dequantize`.
struct DequantizeOptions {
  /// One for each scale, in the dtype of the codes. Without them, they are 0 for 8 bits and 8
  /// for 4.
  Var zero_points = {};
  /// 8, or 4 for two codes in each uint8, of which the first has the low bits.
  std::int64_t bits = 8;
  /// How many elements along the last axis share a scale. 0 stands for all, and then the scale may
  /// also be one scalar.
  std::int64_t block = 0;
  /// With 4 bits: whether the last byte of each row holds only one code.
  bool odd = false;
};

/// (code - zero point) * scale, for int8 or uint8 codes [..., n] and scales [..., blocks]. A matrix
/// product or a lookup reads the codes where they lie, and so do its gradients.
Var dequantize(Var codes, Var scales, const DequantizeOptions& options = {});

/// Options of `fake_quantize`.
struct FakeQuantizeOptions {
  /// The range of the codes.
  std::int64_t low = -128, high = 127;
  /// Whole numbers that broadcast as the scale does, or none for 0.
  Var zero_point = {};
};

/// x as it would be after quantising by a scale that broadcasts to it, for training a model to bear
/// that. Within the range of the codes the gradient passes straight through the rounding, and
/// outside it is zero. The scale has a gradient too.
Var fake_quantize(Var x, Var scale, const FakeQuantizeOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
