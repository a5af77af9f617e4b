#include "ops/support/copying.hpp"
#include "ops/support/op.hpp"
#include "ops/support/segments.hpp"

namespace pullback {

Var segment_mean(Var x, Var ids, const std::optional<Dim>& segments) {
  return apply_op("segment_mean", {x, ids}, {{"segments", segments}});
}

namespace ops::segment_mean_op {
namespace {

Results expand(const Node& op) {
  const Var ids = op.input(1);
  const Var totals = reduce_segments(op, ScatterReduction::add);
  const Var counts = reduce_segments(ones_like(ids), ids, totals.dim(0), ScatterReduction::add);
  return {totals / along_axis(cast(maximum(counts, 1), totals.dtype()), 0, totals.rank())};
}

}  // namespace

OpDef define() {
  return segment_reduction({
      .name = "segment_mean",
      .summary = "For each id, the mean of the rows of x that have it.",
      .domain = Domain::floating,
      .expand = expand,
  });
}

}  // namespace ops::segment_mean_op
}  // namespace pullback
