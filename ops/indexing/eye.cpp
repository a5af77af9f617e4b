#include "ops/indexing/shared/triangle.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var eye(Graph& graph, const Dim& rows, const EyeOptions& options) {
  return graph.apply("eye", {},
                     {{"rows", rows},
                      {"columns", options.columns},
                      {"offset", options.offset},
                      {"dtype", options.dtype}})[0];
}

namespace ops::eye_op {
namespace {

Results expand(const Node& op) {
  const Dim& rows = op.dim("rows");
  const Dim& columns = op.has("columns") ? op.dim("columns") : rows;
  if (is_less(min(rows, columns), 0) == Truth::yes)
    fail("{} has a negative extent.", Shape{rows, columns});
  const Var on_diagonal =
      equal(diagonal_offsets(op.graph(), rows, columns), from_dim(op.graph(), op.dim("offset")));
  return {cast(on_diagonal, op.dtype("dtype"))};
}

Samples samples(Sampler& /*make*/) {
  return {
      {{}, {{"rows", 3}}},
      {{}, {{"rows", 3}, {"columns", 4}, {"offset", -1}, {"dtype", int8}}},
      {{}, {{"rows", 0}}},
      {{}, {{"rows", -1}}, "negative extent"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "eye",
      .summary = "A matrix with ones on one diagonal.",
      .attrs = {{"rows", AttrType::dim},
                {"columns", AttrType::dim, Attr()},
                {"offset", AttrType::dim, 0},
                {"dtype", AttrType::dtype, float32}},
      .traits = {.halves = true},
      .no_gradient = "it has no inputs",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::eye_op
}  // namespace pullback
