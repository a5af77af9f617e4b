#include "ops/indexing/shared/triangle.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var diag(Var x, std::int64_t offset) { return apply_op("diag", {x}, {{"offset", offset}}); }

namespace ops::diag_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  require_min_rank(x, "x", 1);
  const Dim offset = op.integer("offset");
  const Dim side = x.dim(-1) + max(offset, -offset);
  Shape shape = with_extent(x.shape(), x.rank() - 1, side);
  const Var zeros = full(op.graph(), x.dtype(), with_extent(shape, x.rank() - 1, side * side), 0);
  shape.push_back(side);
  return {reshape(
      scatter(zeros, diagonal_positions(op.graph(), side, side, offset), x, {.axis = -1}), shape)};
}

Gradients vjp(const Backward& op) {
  return {diagonal(op.grad(), {.offset = op.integer("offset")})};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3})}},
      {{make.floats({2, 3})}, {{"offset", -2}}},
      {{make.bools({0})}, {{"offset", 1}}},
      {{make.floats({})}, {}, "rank of at least 1"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "diag",
      .summary = "Square matrices with the last axis of x on one diagonal.",
      .inputs = {{"x"}},
      .attrs = {{"offset", AttrType::integer, 0}},
      .traits = {.halves = true, .routing = true},
      .axes = {Carried::leading},
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::diag_op
}  // namespace pullback
