#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var global_max_pool(Var x, const GlobalPoolOptions& options) {
  return apply_op("global_max_pool", {x}, ops::global_pool_attrs(options));
}

namespace ops::global_max_pool_op {
namespace {

// One window rather than a reduction, so that the first of equal maxima gets the gradient.
Results expand(const Node& op) {
  const SpatialShape x = split_spatial(op);
  const Var y =
      apply_op("max_pool", {op.input()}, {{"kernel", x.size}, {"layout", op.attr("layout")}});
  return {op.flag("keepdims") ? y : reshape(y, {x.batch, x.channels})};
}

}  // namespace

OpDef define() {
  return {
      .name = "global_max_pool",
      .summary = "The maximum over all spatial axes.",
      .inputs = {{"x"}},
      .domain = Domain::numeric,
      .attrs = global_pool_schema(),
      .expand = expand,
      .samples = global_pool_samples,
  };
}

}  // namespace ops::global_max_pool_op
}  // namespace pullback
