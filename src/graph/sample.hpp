// The calls by which the tests try each built-in op.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::detail {

/// A call of an op for tests to try, in every way that an op can be run and differentiated.
struct Sample {
  /// Floating-point values are float64, and away from points where the op has no derivative.
  std::vector<std::optional<Tensor>> inputs;
  Attrs attrs;
  /// Makes this an invalid call, whose error message contains this text.
  std::string error;
  std::size_t outputs = 0;
  /// Inputs, besides settings, whose extents the op needs as numbers.
  std::vector<std::size_t> concrete;
};

/// Reproducible random tensors for samples.
class Sampler {
 public:
  /// float64 in [low, high).
  Tensor floats(const Ints& shape, double low = -2, double high = 2);
  /// Integers in [low, high].
  Tensor integers(const Ints& shape, std::int64_t low, std::int64_t high, DType dtype = int64);
  Tensor bools(const Ints& shape);
  /// These values, as a list of int64.
  static Tensor list(const Ints& values);

 private:
  std::uint64_t draws_ = 0;
};

}  // namespace pullback::detail

namespace pullback {

using detail::Sample;
using detail::Sampler;
using Samples = std::vector<Sample>;

}  // namespace pullback
