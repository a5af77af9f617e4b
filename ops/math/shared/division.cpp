#include "ops/math/shared/division.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {

Dim truncated_quotient(const Dim& a, const Dim& b) {
  const Truth is_negative = is_less(b, 0);
  if (is_negative == Truth::unknown) fail("the sign of {} is unknown.", b);
  if (is_negative == Truth::yes) return truncated_quotient(-a, -b);
  return max(a, Dim(0)) / b - max(-a, Dim(0)) / b;
}

Samples division_samples(Sampler& make) {
  Samples samples = binary_samples(make, 0.5, 3);
  samples.push_back({{make.floats({7}, -5, 5), make.floats({2, 1}, -2, -1)}});
  samples.push_back({{make.integers({15}, -9, 9), make.integers({15}, -3, 3)}});
  samples.push_back({{make.integers({5}, 0, 255, uint8), make.integers({5}, 0, 9, uint8)}});
  return samples;
}

}  // namespace pullback::ops
