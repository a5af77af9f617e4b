// Activation functions. None overflows on the way to its result or its gradient, and NaN stays NaN.
// `maxout` is in nn.hpp.
#pragma once

#include "pullback/graph.hpp"
#include "pullback/ops/axes.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// max(x, 0). Its derivative at 0 is 0.
Var relu(Var x);
/// 1 / (1 + exp(-x)).
Var sigmoid(Var x);
/// log(sigmoid(x)).
Var log_sigmoid(Var x);
/// log(1 + exp(beta * x)) / beta.
Var softplus(Var x, double beta = 1);
/// x / (1 + |x|).
Var softsign(Var x);
/// 1.7159 sign(y) (1 - 1 / (1 + |y| + y^2 + 1.41645 y^4)) at y = 2 x / 3, as in SameDiff.
Var rational_tanh(Var x);

/// x where it is positive, else negative_slope * x.
Var leaky_relu(Var x, double negative_slope = 0.01);

/// Options of `prelu`.
struct PreluOptions {
  Layout layout = Layout::NCHW;
};

/// `leaky_relu` with a variable slope: a vector with one value per channel, or a tensor of any
/// other rank that broadcasts to x.
Var prelu(Var x, Var slope, const PreluOptions& options = {});

/// x where it exceeds the threshold, else 0.
Var thresholded_relu(Var x, double threshold = 1);

/// x where it is positive, else alpha * (exp(x) - 1).
Var elu(Var x, double alpha = 1);
/// x where it is positive, else alpha * (exp(x / alpha) - 1).
Var celu(Var x, double alpha = 1);

/// Options of `selu`.
struct SeluOptions {
  /// The defaults keep a mean of 0 and a variance of 1.
  double alpha = 1.6732632423543772;
  double gamma = 1.0507009873554805;
};

/// gamma * elu(x, alpha).
Var selu(Var x, const SeluOptions& options = {});

/// The exact form, or the approximation by tanh.
enum class GeluApproximation : std::uint8_t { none, tanh };

/// Options of `gelu`.
struct GeluOptions {
  GeluApproximation approximate = GeluApproximation::none;
};

/// x times the standard normal distribution function of x.
Var gelu(Var x, const GeluOptions& options = {});
/// x * sigmoid(x), also called swish.
Var silu(Var x);
/// x * tanh(softplus(x)).
Var mish(Var x);

/// Options of `hard_tanh`.
struct HardTanhOptions {
  double low = -1;
  double high = 1;
};

/// x, limited to [low, high]. Unlike that of `clip`, its derivative at the limits is 0.
Var hard_tanh(Var x, const HardTanhOptions& options = {});
/// `hard_tanh` from 0 to 6.
Var relu6(Var x);

/// Options of `hard_sigmoid`.
struct HardSigmoidOptions {
  /// As in PyTorch. ONNX and SameDiff have 0.2.
  double alpha = 1.0 / 6;
  double beta = 0.5;
};

/// alpha * x + beta, limited to [0, 1].
Var hard_sigmoid(Var x, const HardSigmoidOptions& options = {});
/// x * hard_sigmoid(x).
Var hard_swish(Var x);

/// Options of `shrink`.
struct ShrinkOptions {
  double threshold = 0.5;
  /// 0 is hard shrinkage.
  double bias = 0;
};

/// 0 where |x| <= threshold. Elsewhere x, moved towards 0 by the bias.
Var shrink(Var x, const ShrinkOptions& options = {});
/// `shrink` whose bias is its threshold, which makes it continuous.
Var soft_shrink(Var x, double threshold = 0.5);
/// x - tanh(x).
Var tanh_shrink(Var x);

/// The first half of the axis times the sigmoid of the second.
Var glu(Var x, Axis axis = -1);

/// exp(x), scaled to sum to 1 along the axis.
Var softmax(Var x, Axis axis = -1);
/// log(softmax(x)).
Var log_softmax(Var x, Axis axis = -1);
/// 1 at the first maximum along the axis, and 0 elsewhere. NaN counts as the maximum.
Var hardmax(Var x, Axis axis = -1);

}  // namespace pullback
#pragma GCC visibility pop
