#include "ops/support/op.hpp"
#include "ops/support/reduction.hpp"

namespace pullback {

Var mean(Var x, const ReduceOptions& options) {
  return apply_op("mean", {x}, ops::reduction_attrs(options));
}

namespace ops::mean_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  return {sum(x, reduction_options(op)) / from_dim(op.graph(), reduced_count(op), x.dtype())};
}

}  // namespace

OpDef define() {
  return {
      .name = "mean",
      .summary = "The arithmetic mean over the axes.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = reduction_schema(),
      .expand = expand,
      .samples = [](Sampler& make) { return reduction_samples(make); },
  };
}

}  // namespace ops::mean_op
}  // namespace pullback
