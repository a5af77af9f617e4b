#include "ops/conv/shared/patches.hpp"
#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var lp_pool(Var x, double p, const PoolOptions& options) {
  return apply_op("lp_pool", {x}, ops::pool_attrs(options, {{"p", p}}));
}

namespace ops::lp_pool_op {
namespace {

Results expand(const Node& op) {
  const Sliding window = pool_window(op, split_spatial(op).size);
  return {norm(gather_taps(op, window), {.p = op.number("p"), .axes = tap_axis(op, window)})};
}

Samples samples(Sampler& make) {
  Samples samples = pool_samples(make);
  samples.push_back({{make.floats({1, 2, 5})}, {{"kernel", 2}, {"p", 3}}});
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "lp_pool",
      .summary = "The p-norm of each window.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = pool_schema({{"p", AttrType::number, 2}}),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::lp_pool_op
}  // namespace pullback
