#include "ops/indexing/shared/segments.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var segment_min(Var x, Var ids, const std::optional<Dim>& segments) {
  return apply_op("segment_min", {x, ids}, {{"segments", segments}});
}

namespace ops::segment_min_op {
namespace {

Results expand(const Node& op) { return {reduce_segments(op, ScatterReduction::min)}; }

}  // namespace

OpDef define() {
  return segment_reduction({
      .name = "segment_min",
      .summary = "For each id, the minimum of the rows of x that have it.",
      .expand = expand,
  });
}

}  // namespace ops::segment_min_op
}  // namespace pullback
