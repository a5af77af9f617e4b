#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "ops/reduce/shared/spread.hpp"

namespace pullback {

MomentsResult moments(Var x, const VarianceOptions& options) {
  const std::vector<Var> results = x.graph().apply("moments", {x}, ops::variance_attrs(options));
  return {results[0], results[1]};
}

namespace ops::moments_op {
namespace {

Results expand(const Node& op) {
  return {mean(op.input(), reduction_options(op)), apply_op("variance", {op.input()}, op.attrs())};
}

}  // namespace

OpDef define() {
  return {
      .name = "moments",
      .summary = "The mean and the variance over the axes.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = variance_schema(),
      .expand = expand,
      .samples = variance_samples,
  };
}

}  // namespace ops::moments_op
}  // namespace pullback
