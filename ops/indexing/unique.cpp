#include "ops/indexing/shared/segments.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback {

UniqueResult unique(Var x, const UniqueOptions& options) {
  const Results results =
      x.graph().apply("unique", {x}, {{"axis", options.axis}, {"sorted", bool(options.sorted)}});
  return {results[0], results[1], results[2], results[3]};
}

namespace ops::unique_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.has("axis") ? op.input() : reshape(op.input(), {-1});
  const std::int64_t axis = op.has("axis") ? op.axis() : 0;
  const Var ids = factorize(move_axes(x, axis, 0), op.flag("sorted"));
  const Dim count = as_extent(id_count(ids));
  const Var first = segment_min(range(op.graph(), x.dim(axis)), ids, count);
  return {gather(x, first, axis), first, ids, segment_sum(ones_like(ids), ids, count)};
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({3, 4}, -2, 2)}},
      {{make.integers({2, 7}, 0, 1, uint8)}, {{"axis", -1}, {"sorted", false}}},
      {{make.floats({5})}},
      {{make.floats({})}},
      {{make.floats({0})}},
      {{make.floats({2})}, {{"axis", 1}}, "out of range"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "unique",
      .summary = "The distinct items of x, their first indices, each item's place, and counts.",
      .inputs = {{"x"}},
      .attrs = {{"axis", AttrType::integer, Attr()}, {"sorted", AttrType::flag, true}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::unique_op
}  // namespace pullback
