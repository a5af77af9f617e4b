#include "ops/indexing/shared/triangle.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var diagonal(Var x, const DiagonalOptions& options) {
  return apply_op("diagonal", {x},
                  {{"offset", options.offset}, {"axis1", options.axis1}, {"axis2", options.axis2}});
}

namespace ops::diagonal_op {
namespace {

Results expand(const Node& op) {
  require_min_rank(op.input(), "x", 2);
  const Ints axes = normalize_axes({op.integer("axis1"), op.integer("axis2")}, op.input());
  const Var x = move_axes(op.input(), axes, {-2, -1});
  return {gather(merge_last_axes(x),
                 diagonal_positions(op.graph(), x.dim(-2), x.dim(-1), op.integer("offset")), -1)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 3})}},
      {{make.floats({2, 3, 5})}, {{"offset", 1}}},
      {{make.floats({3, 2, 4})}, {{"offset", -2}, {"axis1", 2}, {"axis2", 0}}},
      {{make.floats({2, 2})}, {{"offset", 5}}},
      {{make.floats({2, 2})}, {{"axis1", 1}}, "twice"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "diagonal",
      .summary = "One diagonal of each matrix, as the last axis.",
      .inputs = {{"x"}},
      .attrs = {{"offset", AttrType::integer, 0},
                {"axis1", AttrType::integer, -2},
                {"axis2", AttrType::integer, -1}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::diagonal_op
}  // namespace pullback
