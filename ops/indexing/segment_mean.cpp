#include "ops/indexing/shared/segments.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"

namespace pullback {

Var segment_mean(Var x, Var ids, const std::optional<Dim>& segments) {
  return apply_op("segment_mean", {x, ids}, {{"segments", segments}});
}

namespace ops::segment_mean_op {
namespace {

Results expand(const Node& op) {
  const Var ids = op.input(1);
  require_min_rank(op.input(), "x", 1);
  const Var x = at_least_float32(op.input());
  const Var room = headroom(from_dim(op.graph(), x.dim(0), x.dtype()));
  const Var totals = apply_op("segment_sum", {x / room, ids, op.input(2)}, op.attrs());
  const Var counts = reduce_segments(ones_like(ids), ids, totals.dim(0), ScatterReduction::add);
  const Var y = totals / along_axis(cast(maximum(counts, 1), x.dtype()) / room, 0, totals.rank());
  return {cast(y, op.input().dtype())};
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
