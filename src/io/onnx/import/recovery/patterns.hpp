// What the values of a floating-point tensor tell about where it came from.
#pragma once

#include "pullback/tensor.hpp"

namespace pullback::onnx {

/// All elements are one number, as in a fresh bias. Two such tensors are equal by chance.
bool is_uniform(const Tensor& value);

/// Each element is 0 or 1.
bool is_binary(const Tensor& value);

/// A mask that is added: some element is infinite or near the lowest float, and none is NaN.
bool is_additive_mask(const Tensor& value);

/// Sines and cosines of multiples of the row's number, from 0 on.
bool is_sinusoidal(const Tensor& value);

/// It has more exact zeros than initialisation or training leaves, beside other values.
bool has_masked_elements(const Tensor& value);

/// In all filters of a convolution some tap is zero, while others are not.
bool has_masked_tap(const Tensor& filters);

/// A stack of square matrices with few distinct values, as a bias by relative position is.
bool is_spread_table(const Tensor& value);

/// The matrix is another multiple than 1 of `other` or of its transpose, going by a sample.
bool is_multiple_of(const Tensor& matrix, const Tensor& other);

/// They have more values in common than two weights have by chance.
bool share_elements(const Tensor& a, const Tensor& b);

}  // namespace pullback::onnx
