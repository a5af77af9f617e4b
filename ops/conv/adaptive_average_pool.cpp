#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var adaptive_average_pool(Var x, const SizeOptions& options) {
  return apply_op("adaptive_average_pool", {x},
                  {{"size", options.size}, {"layout", options.layout}});
}

namespace ops::adaptive_average_pool_op {
namespace {

Results expand(const Node& op) {
  const Shape size = size_attr(op, 1);
  const auto layout = op.choice<Layout>("layout");
  if (element_count(size) == 1) return {global_average_pool(op.input(), {.layout = layout})};
  return {resize(op.input(), {.size = size, .mode = Interpolation::area, .layout = layout})};
}

}  // namespace

OpDef define() {
  return {
      .name = "adaptive_average_pool",
      .summary = "The means of windows that tile x into a result of the given size.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = size_schema(),
      .expand = expand,
      .samples = adaptive_pool_samples,
  };
}

}  // namespace ops::adaptive_average_pool_op
}  // namespace pullback
