// Normalisations and layers of neural networks. More activations are in activation.hpp.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `maxout`.
struct MaxoutOptions {
  /// How many adjacent channels compete: at least 2, and a divisor of the extent.
  std::int64_t groups = 2;
  /// The channel axis: 1 for NCHW, -1 for NHWC.
  std::int64_t axis = 1;
};

/// Channel c of the result is the maximum of channels c * groups to (c + 1) * groups - 1. The first
/// of equal maxima gets the whole gradient.
Var maxout(Var x, const MaxoutOptions& options = {});

/// Options of `affine_channel`.
struct AffineChannelOptions {
  Layout layout = Layout::NCHW;
};

/// scale[c] * x + bias[c] for each channel c.
Var affine_channel(Var x, Var scale, Var bias, const AffineChannelOptions& options = {});

/// Options of `batch_norm` and `batch_norm_training`.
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

/// The results of `batch_norm_training`.
struct BatchNormResult {
  Var y;
  /// The new running statistics.
  Var mean, variance;
};

/// The training form, which normalises by the batch's own mean and biased variance.
BatchNormResult batch_norm_training(Var x, Var scale, Var bias, Var mean, Var variance,
                                    const BatchNormOptions& options = {});

/// Options of `layer_norm` and `rms_norm`.
struct LayerNormOptions {
  /// The statistics are over this axis and all after it.
  std::int64_t axis = -1;
  double epsilon = 1e-5;
};

/// scale * (x - mean) / sqrt(variance + epsilon) + bias. Here and in the norms below, scale and
/// bias may be none. They broadcast to x.
Var layer_norm(Var x, Var scale = {}, Var bias = {}, const LayerNormOptions& options = {});
/// scale * x / sqrt(mean(x * x) + epsilon) + bias.
Var rms_norm(Var x, Var scale = {}, Var bias = {}, const LayerNormOptions& options = {});

/// Options of `group_norm`.
struct GroupNormOptions {
  /// A divisor of the number of channels.
  std::int64_t groups = 1;
  Layout layout = Layout::NCHW;
  double epsilon = 1e-5;
};

/// Normalises each group of adjacent channels of each example. Scale and bias are per channel.
Var group_norm(Var x, Var scale, Var bias, const GroupNormOptions& options);

/// Options of `instance_norm`.
struct InstanceNormOptions {
  Layout layout = Layout::NCHW;
  double epsilon = 1e-5;
};

/// `group_norm` with a group for each channel.
Var instance_norm(Var x, Var scale = {}, Var bias = {}, const InstanceNormOptions& options = {});

/// Options of `local_response_norm`.
struct LocalResponseNormOptions {
  /// The channels in a window. An even one reaches further up than down, as in ONNX.
  std::int64_t size = 5;
  double alpha = 1e-4;
  double beta = 0.75;
  double bias = 1;
  Layout layout = Layout::NCHW;
};

/// x / (bias + alpha / size * the sum of x * x over a window of channels)^beta.
Var local_response_norm(Var x, const LocalResponseNormOptions& options = {});

/// x weight' + bias, from x [..., inputs], weight [outputs, inputs] and bias [outputs] or none.
Var linear(Var x, Var weight, Var bias = {});

/// Options of `embedding`.
struct EmbeddingOptions {
  /// This row gets no gradient.
  std::optional<std::int64_t> padding_index = {};
};

/// The row of table [rows, features] for each index. As in `gather`, negative ones count from the
/// end.
Var embedding(Var table, Var indices, const EmbeddingOptions& options = {});

/// Options of `dropout`.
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
#pragma GCC visibility pop
