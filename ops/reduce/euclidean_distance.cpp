#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "ops/reduce/shared/spread.hpp"

namespace pullback {

Var euclidean_distance(Var a, Var b, const ReduceOptions& options) {
  return apply_op("euclidean_distance", {a, b}, ops::reduction_attrs(options));
}

namespace ops::euclidean_distance_op {
namespace {

Results expand(const Node& op) {
  return {apply_op("norm", {op.input(0) - op.input(1)}, op.attrs())};
}

}  // namespace

OpDef define() {
  return {
      .name = "euclidean_distance",
      .summary = "The 2-norm of a - b over the axes.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::floating,
      .attrs = reduction_schema(),
      .expand = expand,
      .samples = distance_samples,
  };
}

}  // namespace ops::euclidean_distance_op
}  // namespace pullback
