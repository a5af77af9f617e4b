// Activations, normalisations and layers of neural networks.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// max(x, 0). Its derivative at 0 is 0.
Var relu(Var x);

struct MaxoutOptions {
  /// How many adjacent channels compete: at least 2, and a divisor of the extent.
  std::int64_t groups = 2;
  /// The channel axis: 1 for NCHW, -1 for NHWC.
  std::int64_t axis = 1;
};

/// Channel c of the result is the maximum of channels c * groups to (c + 1) * groups - 1. The first
/// of equal maxima gets the whole gradient.
Var maxout(Var x, const MaxoutOptions& options = {});

struct AffineChannelOptions {
  Layout layout = Layout::NCHW;
};

/// scale[c] * x + bias[c] for each channel c.
Var affine_channel(Var x, Var scale, Var bias, const AffineChannelOptions& options = {});

struct BatchNormOptions {
  Layout layout = Layout::NCHW;
  double epsilon = 1e-5;
  /// The weight of the old value in a running statistic, as in ONNX. PyTorch's is 1 minus this.
  double momentum = 0.9;
  /// Keeps a running average of the unbiased variance, as PyTorch does.
  bool unbiased = false;
};

/// The inference form: scale * (x - mean) / sqrt(variance + epsilon) + bias for each channel. If
/// mean and variance are state, `for_training` turns it into the training form.
Var batch_norm(Var x, Var scale, Var bias, Var mean, Var variance,
               const BatchNormOptions& options = {});

struct BatchNormResult {
  Var y;
  /// The new running statistics.
  Var mean, variance;
};

/// The training form, which normalises by the batch's own mean and biased variance.
BatchNormResult batch_norm_training(Var x, Var scale, Var bias, Var mean, Var variance,
                                    const BatchNormOptions& options = {});

struct DropoutOptions {
  /// The probability that an element is dropped.
  double rate = 0.5;
  /// Along these axes, elements are dropped together: {2, 3} drops whole NCHW channels.
  Ints shared_axes = {};
  /// Off, x passes unchanged. `for_training` and `for_inference` set it.
  bool training = false;
  /// As for the ops of random.hpp.
  Var key = {};
  std::optional<std::int64_t> stream = {};
};

/// In training, zeroes elements at random and divides the others by 1 - rate.
Var dropout(Var x, const DropoutOptions& options = {});

}  // namespace pullback
