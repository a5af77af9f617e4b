#include "graph/sample.hpp"

#include "core/philox.hpp"

namespace pullback::detail {

Tensor Sampler::floats(const Ints& shape, double low, double high) {
  Tensor tensor(float64, shape);
  for (double& value : tensor.mutable_values<double>()) {
    value = low + (high - low) * philox(0, 0, draws_++).uniform();
  }
  return tensor;
}

Tensor Sampler::integers(const Ints& shape, std::int64_t low, std::int64_t high, DType dtype) {
  Tensor tensor(int64, shape);
  for (std::int64_t& value : tensor.mutable_values<std::int64_t>()) {
    const std::uint64_t bits = philox(0, 0, draws_++).first;
    value = low + static_cast<std::int64_t>(bits % static_cast<std::uint64_t>(high - low + 1));
  }
  return tensor.cast(dtype);
}

Tensor Sampler::bools(const Ints& shape) { return integers(shape, 0, 1, boolean); }

Tensor Sampler::list(const Ints& values) {
  return Tensor::from<std::int64_t>({std::ssize(values)}, values);
}

}  // namespace pullback::detail
