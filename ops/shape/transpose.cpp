#include <algorithm>

#include "ops/kit/op.hpp"

namespace pullback {

Var transpose(Var x) { return apply_op("transpose", {x}); }

namespace ops::transpose_op {
namespace {

Results expand(const Node& op) {
  Ints perm = all_axes(op.input().rank());
  std::ranges::reverse(perm);
  return {permute(op.input(), perm)};
}

Samples samples(Sampler& make) {
  return {{{make.floats({2, 3, 5})}},
          {{make.floats({3, 7})}},
          {{make.floats({})}},
          {{make.floats({0, 2})}}};
}

}  // namespace

OpDef define() {
  return {
      .name = "transpose",
      .summary = "x with its axes reversed.",
      .inputs = {{"x"}},
      .traits = {.halves = true},
      .expand = expand,
      .simplify = expand,
      .samples = samples,
  };
}

}  // namespace ops::transpose_op
}  // namespace pullback
