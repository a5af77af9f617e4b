#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var global_average_pool(Var x, const GlobalPoolOptions& options) {
  return apply_op("global_average_pool", {x}, ops::global_pool_attrs(options));
}

namespace ops::global_average_pool_op {

OpDef define() {
  return {
      .name = "global_average_pool",
      .summary = "The mean over all spatial axes.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = global_pool_schema(),
      .expand = [](const Node& op) -> Results {
        return {mean(op.input(), {spatial_axes(op), op.flag("keepdims")})};
      },
      .samples = global_pool_samples,
  };
}

}  // namespace ops::global_average_pool_op
}  // namespace pullback
