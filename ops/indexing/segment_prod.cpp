#include "ops/indexing/shared/segments.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var segment_prod(Var x, Var ids, const std::optional<Dim>& segments) {
  return apply_op("segment_prod", {x, ids}, {{"segments", segments}});
}

namespace ops::segment_prod_op {
namespace {

Results expand(const Node& op) { return {reduce_segments(op, ScatterReduction::mul)}; }

}  // namespace

OpDef define() {
  return segment_reduction({
      .name = "segment_prod",
      .summary = "For each id, the product of the rows of x that have it.",
      .expand = expand,
  });
}

}  // namespace ops::segment_prod_op
}  // namespace pullback
