#include "ops/indexing/shared/triangle.hpp"

#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::ops {
namespace {

Results keep_triangle(const Node& op, bool upper) {
  const Var x = op.input();
  require_min_rank(x, "x", 2);
  if (op.input(1).exists()) {
    require_shape(op.input(1), "offset", {});
    if (op.dim("offset") != 0) fail("give offset either as an attribute or as an input, not both.");
  }
  const Var edge = op.input(1).exists() ? op.input(1) : from_dim(op.graph(), op.dim("offset"));
  const Var offsets = diagonal_offsets(op.graph(), x.dim(-2), x.dim(-1));
  return {where(upper ? offsets < edge : edge < offsets, scalar_like(x, 0), x)};
}

Samples triangle_samples(Sampler& make) {
  return {
      {{make.floats({3, 3})}},
      {{make.floats({2, 3, 5})}, {{"offset", 1}}},
      {{make.floats({4, 2}), Tensor::scalar(-1)}},
      {{make.bools({2, 3})}, {{"offset", -7}}},
      {{make.floats({0, 3})}},
      {{make.floats({3})}, {}, "rank of at least 2"},
      {{make.floats({3, 3}), Sampler::list({0, 1})}, {}, "offset is int64[2]"},
  };
}

}  // namespace

Var diagonal_offsets(Graph& graph, const Dim& rows, const Dim& columns) {
  return range(graph, columns) - along_axis(range(graph, rows), 0, 2);
}

Var diagonal_positions(Graph& graph, const Dim& rows, const Dim& columns, const Dim& offset) {
  const Dim row = max(-offset, 0);
  const Dim column = max(offset, 0);
  return range(graph, min(rows - row, columns - column)) * from_dim(graph, columns + 1) +
         from_dim(graph, row * columns + column);
}

OpDef triangle(OpDef op, bool upper) {
  op.inputs = {{"x"}, {"offset", Role::index, Arity::optional}};
  op.attrs = {{"offset", AttrType::dim, 0}};
  op.traits = {.halves = true};
  op.expand = [upper](const Node& node) { return keep_triangle(node, upper); };
  op.samples = triangle_samples;
  return op;
}

}  // namespace pullback::ops
