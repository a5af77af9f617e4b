#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var max(Var x, const ReduceOptions& options) {
  return apply_op("max", {x}, ops::reduction_attrs(options));
}

namespace ops::max_op {
namespace {

Samples samples(Sampler& make) {
  Samples all = reduction_samples(make);
  all.push_back({{make.integers({3, 5}, -99, 99, int8)}, {{"axes", 0}}});
  return all;
}

}  // namespace

OpDef define() {
  return reduction(
      {
          .name = "max",
          .summary = "The maximum over the axes; NaN if any element is.",
          .vjp = share_among_extremes,
          .samples = samples,
      },
      kernels::Reduction::max);
}

}  // namespace ops::max_op
}  // namespace pullback
