#include "ops/indexing/shared/segments.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var segment_sum(Var x, Var ids, const std::optional<Dim>& segments) {
  return apply_op("segment_sum", {x, ids}, {{"segments", segments}});
}

namespace ops::segment_sum_op {
namespace {

Results expand(const Node& op) { return {reduce_segments(op, ScatterReduction::add)}; }

}  // namespace

OpDef define() {
  return segment_reduction({
      .name = "segment_sum",
      .summary = "For each id, the sum of the rows of x that have it.",
      .expand = expand,
  });
}

}  // namespace ops::segment_sum_op
}  // namespace pullback
