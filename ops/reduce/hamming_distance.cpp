#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "ops/reduce/shared/spread.hpp"

namespace pullback {

Var hamming_distance(Var a, Var b, const ReduceOptions& options) {
  return apply_op("hamming_distance", {a, b}, ops::reduction_attrs(options));
}

namespace ops::hamming_distance_op {
namespace {

Results expand(const Node& op) {
  return {apply_op("count_nonzero", {not_equal(op.input(0), op.input(1))}, op.attrs())};
}

}  // namespace

OpDef define() {
  return {
      .name = "hamming_distance",
      .summary = "In how many places over the axes a and b differ, as int64.",
      .inputs = {{"a"}, {"b"}},
      .attrs = reduction_schema(),
      .no_gradient = "its result is an integer",
      .expand = expand,
      .samples = distance_samples,
  };
}

}  // namespace ops::hamming_distance_op
}  // namespace pullback
