#include "ops/indexing/shared/segments.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var segment_max(Var x, Var ids, const std::optional<Dim>& segments) {
  return apply_op("segment_max", {x, ids}, {{"segments", segments}});
}

namespace ops::segment_max_op {
namespace {

Results expand(const Node& op) { return {reduce_segments(op, ScatterReduction::max)}; }

}  // namespace

OpDef define() {
  return segment_reduction({
      .name = "segment_max",
      .summary = "For each id, the maximum of the rows of x that have it.",
      .expand = expand,
  });
}

}  // namespace ops::segment_max_op
}  // namespace pullback
