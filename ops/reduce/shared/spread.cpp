#include "ops/reduce/shared/spread.hpp"

#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback::ops {

std::vector<AttrSpec> variance_schema() {
  return reduction_schema({{"correction", AttrType::number, 0}});
}

Attrs variance_attrs(const VarianceOptions& options) {
  return {{"axes", options.axes.list},
          {"keepdims", bool(options.keepdims)},
          {"correction", options.correction}};
}

Var degrees_of_freedom(const Node& op) {
  const Var count = from_dim(op.graph(), reduced_count(op), promote(op.input().dtype(), float32));
  return maximum(count - op.number("correction"), 0);
}

Var root(Var x, double p) { return where(equal(x, 0), 0, p == 2 ? sqrt(x) : pow(x, 1 / p)); }

Samples variance_samples(Sampler& make) {
  Samples samples = reduction_samples(make);
  samples.push_back({{make.floats({3, 5})}, {{"axes", 1}, {"correction", 1}}});
  return samples;
}

Samples distance_samples(Sampler& make) {
  return {
      {{make.floats({3, 5}), make.floats({3, 5})}},
      {{make.floats({5}), make.floats({3, 5})}, {{"axes", 1}, {"keepdims", true}}},
      {{make.floats({}), make.floats({})}},
      {{make.floats({0, 2}), make.floats({2})}, {{"axes", -1}}},
      {{make.integers({2, 5}, 0, 2), make.integers({5}, 0, 2)}, {{"axes", 0}}},
      {{make.floats({2}), make.floats({3})}, {}, "do not broadcast"},
  };
}

}  // namespace pullback::ops
