#include "ops/kit/draws.hpp"
#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/random.hpp"

namespace pullback {

Var random_normal(Graph& graph, const Shape& shape, const RandomNormalOptions& options) {
  return graph.apply("random_normal", {options.key},
                     {{"shape", shape},
                      {"dtype", options.dtype},
                      {"mean", options.mean},
                      {"std", options.std},
                      {"stream", options.stream}})[0];
}

namespace ops::random_normal_op {

OpDef define() {
  return normal_distribution({.name = "random_normal", .summary = "Normally distributed values."},
                             infinity);
}

}  // namespace ops::random_normal_op
}  // namespace pullback
