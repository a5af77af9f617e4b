#include "core/fail.hpp"
#include "core/philox.hpp"
#include "pullback/op_def.hpp"

namespace pullback {

Tensor Sampler::floats(const Ints& shape, double low, double high) {
  Tensor tensor(float64, shape);
  for (double& value : tensor.mutable_values<double>()) {
    value = low + (high - low) * philox(0, 0, draws_++).uniform();
  }
  return tensor;
}

Tensor Sampler::integers(const Ints& shape, std::int64_t low, std::int64_t high, DType dtype) {
  if (low > high) fail("there are no integers from {} to {}.", low, high);
  // It wraps to 0 for the whole range.
  const std::uint64_t count = static_cast<std::uint64_t>(high) - low + 1;
  Tensor tensor(int64, shape);
  for (std::int64_t& value : tensor.mutable_values<std::int64_t>()) {
    const std::uint64_t bits = philox(0, 0, draws_++).first;
    value = static_cast<std::int64_t>(count == 0 ? bits : low + bits % count);
  }
  return tensor.cast(dtype);
}

Tensor Sampler::bools(const Ints& shape) { return integers(shape, 0, 1, boolean); }

Tensor Sampler::list(const Ints& values) {
  return Tensor::from<std::int64_t>({std::ssize(values)}, values);
}

}  // namespace pullback
