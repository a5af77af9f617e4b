#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var sort(Var x, const SortOptions& options) {
  return apply_op("sort", {x}, {{"axis", options.axis}, {"descending", bool(options.descending)}});
}

namespace ops::sort_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  return {take_along_axis(x, argsort(x, {op.axis(), op.flag("descending")}), op.axis())};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 5})}},
      {{make.floats({4, 2})}, {{"axis", 0}, {"descending", true}}},
      {{make.bools({5})}},
      {{make.floats({0, 2})}},
      {{make.floats({2})}, {{"axis", 1}}, "out of range"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "sort",
      .summary = "x sorted stably along an axis, with NaN as the largest value.",
      .inputs = {{"x"}},
      .attrs = {{"axis", AttrType::integer, -1}, {"descending", AttrType::flag, false}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::sort_op
}  // namespace pullback
