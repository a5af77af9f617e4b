#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var min(Var x, const ReduceOptions& options) {
  return apply_op("min", {x}, ops::reduction_attrs(options));
}

namespace ops::min_op {
namespace {

Samples samples(Sampler& make) {
  Samples all = reduction_samples(make);
  all.push_back({{make.integers({3, 5}, 0, 999, uint16)}, {{"axes", 0}}});
  return all;
}

}  // namespace

OpDef define() {
  return reduction(
      {
          .name = "min",
          .summary = "The minimum over the axes; NaN if any element is.",
          .vjp = share_among_extremes,
          .samples = samples,
      },
      kernels::Reduction::min);
}

}  // namespace ops::min_op
}  // namespace pullback
