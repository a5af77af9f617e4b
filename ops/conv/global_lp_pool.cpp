#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var global_lp_pool(Var x, double p, const GlobalPoolOptions& options) {
  return apply_op("global_lp_pool", {x}, ops::global_pool_attrs(options, {{"p", p}}));
}

namespace ops::global_lp_pool_op {
namespace {

Results expand(const Node& op) {
  return {norm(op.input(), {op.number("p"), spatial_axes(op), op.flag("keepdims")})};
}

}  // namespace

OpDef define() {
  return {
      .name = "global_lp_pool",
      .summary = "The p-norm over all spatial axes.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = global_pool_schema({{"p", AttrType::number, 2}}),
      .expand = expand,
      .samples = global_pool_samples,
  };
}

}  // namespace ops::global_lp_pool_op
}  // namespace pullback
