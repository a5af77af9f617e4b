#include "ops/kit/draws.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/random.hpp"

namespace pullback {

Var random_truncated_normal(Graph& graph, const Shape& shape, const RandomNormalOptions& options) {
  return graph.apply("random_truncated_normal", {options.key},
                     {{"shape", shape},
                      {"dtype", options.dtype},
                      {"mean", options.mean},
                      {"std", options.std},
                      {"stream", options.stream}})[0];
}

namespace ops::random_truncated_normal_op {

OpDef define() {
  return normal_distribution(
      {.name = "random_truncated_normal",
       .summary = "Normally distributed values, drawn again beyond 2 std from the mean."},
      2);
}

}  // namespace ops::random_truncated_normal_op
}  // namespace pullback
