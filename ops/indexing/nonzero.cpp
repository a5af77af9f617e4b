#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var nonzero(Var x) { return apply_op("nonzero", {x}); }

namespace ops::nonzero_op {
namespace {

Results expand(const Node& op) {
  const Var mask = cast(op.input(), boolean);
  return {nonzero_static(mask, as_extent(sum(cast(mask, int64))))};
}

Samples samples(Sampler& make) {
  return {{{make.integers({3, 4}, -1, 1)}},
          {{make.bools({7})}},
          {{make.floats({})}},
          {{make.floats({0, 2})}}};
}

}  // namespace

OpDef define() {
  return {
      .name = "nonzero",
      .summary = "The coordinates of the elements that are not zero, as [count, rank].",
      .inputs = {{"x"}},
      .traits = {.halves = true},
      .no_gradient = "its result is integer",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::nonzero_op
}  // namespace pullback
