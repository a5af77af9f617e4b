#include "ops/kit/op.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback {

Var outer(Var a, Var b) { return apply_op("outer", {a, b}); }

namespace ops::outer_op {
namespace {

Results expand(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  return {reshape(a, {element_count(a.shape()), 1}) * reshape(b, {1, element_count(b.shape())})};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3}), make.floats({5})}},
      {{make.floats({2, 2}), make.floats({})}},
      {{make.floats({0}), make.floats({2})}},
      {{make.bools({2}), make.bools({2})}, {}, "must be numbers"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "outer",
      .summary = "The matrix of the products a[i] * b[j] of the flattened operands.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::numeric,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::outer_op
}  // namespace pullback
