#include "ops/support/scalar_loops.hpp"

namespace pullback::ops {

Samples signed_samples(Sampler& make) {
  Samples samples = unary_samples(make);
  samples.push_back({{make.integers({9}, -3, 3, int16)}});
  samples.push_back({{make.integers({5}, 0, 255, uint8)}});
  samples.push_back({{make.bools({2})}, {}, "must be numbers"});
  return samples;
}

Samples nonfinite_samples(Sampler& make) {
  Samples samples = unary_samples(make);
  const double nan = std::numeric_limits<double>::quiet_NaN();
  samples.push_back({{Tensor::from<double>({4}, {infinity, 0, nan, -infinity})}});
  samples.push_back({{make.integers({3}, -9, 9)}});
  return samples;
}

Samples bool_samples(Sampler& make) {
  return {
      {{make.bools({3, 7}), make.bools({7})}},
      {{make.bools({}), make.bools({})}},
      {{make.bools({0, 2}), make.bools({1})}},
      {{make.floats({2}), make.bools({2})}, {}, "bool, not float"},
  };
}

Samples integer_samples(Sampler& make) {
  return {
      {{make.integers({3, 7}, -99, 99, int8), make.integers({7}, -2, 10, int8)}},
      {{make.integers({5}, 0, 9999, uint32), make.integers({5}, 0, 40, uint32)}},
      {{make.integers({}, -99, 99), make.integers({}, 0, 5)}},
      {{make.integers({0, 2}, 0, 1), make.integers({1}, 0, 1)}},
      {{make.floats({2}), make.integers({2}, 0, 1)}, {}, "must be integers"},
  };
}

Samples bit_samples(Sampler& make) {
  Samples samples = integer_samples(make);
  samples.push_back({{make.bools({3, 7}), make.bools({7})}});
  return samples;
}

}  // namespace pullback::ops
