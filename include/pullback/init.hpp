// Initialisers: how a parameter gets its first value. Fans follow the axes' roles:
// fan_in = I * H * W and fan_out = O * H * W.
#pragma once

#include <string>
#include <string_view>

#include "pullback/attr.hpp"
#include "pullback/tensor.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// A recipe for a tensor, as a graph file spells it. The functions in `init` make them.
struct Initializer {
  std::string kind;
  Attrs attrs = {};
};

/// Follows the recipe. Random values depend on the seed and the name alone, and NHWC (OHWI) weights
/// are exactly the NCHW (OIHW) weights of that seed and name, permuted.
Tensor initialize(const Initializer& initializer, DType dtype, const Ints& shape,
                  std::uint64_t seed, std::string_view name);

namespace init {

/// Whether to keep the variance of activations (fan_in) or of gradients (fan_out).
enum class Fan : std::uint8_t { fan_in, fan_out };

/// What follows the layer. The gains are 1, 1, 5/3, sqrt(2) and sqrt(2 / (1 + a^2)).
enum class Nonlinearity : std::uint8_t { linear, sigmoid, tanh, relu, leaky_relu };

/// Options of `normal`.
struct NormalOptions {
  double mean = 0;
  double std = 1;
  Layout layout = Layout::NCHW;
};

/// Options of `uniform`.
struct UniformOptions {
  double low = 0;
  double high = 1;
  Layout layout = Layout::NCHW;
};

/// Options of `kaiming_normal` and `kaiming_uniform`.
struct KaimingOptions {
  /// The negative slope of leaky_relu.
  double a = 0;
  Fan mode = Fan::fan_in;
  Nonlinearity nonlinearity = Nonlinearity::relu;
  Layout layout = Layout::NCHW;
  /// The first axis counts inputs, not outputs, as for `w` in `matmul(x, w)`.
  bool transposed = false;
};

/// Options of `xavier_normal` and `xavier_uniform`.
struct XavierOptions {
  double gain = 1;
  Layout layout = Layout::NCHW;
};

/// `value` in every element.
Initializer constant(double value);
/// Draws from these distributions.
Initializer normal(const NormalOptions& options = {});
Initializer uniform(const UniformOptions& options = {});
/// Standard deviation gain / sqrt(fan).
Initializer kaiming_normal(const KaimingOptions& options = {});
Initializer kaiming_uniform(const KaimingOptions& options = {});
/// Standard deviation gain * sqrt(2 / (fan_in + fan_out)).
Initializer xavier_normal(const XavierOptions& options = {});
Initializer xavier_uniform(const XavierOptions& options = {});

}  // namespace init
}  // namespace pullback
#pragma GCC visibility pop
