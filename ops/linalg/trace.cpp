#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

Var trace(Var a, std::int64_t offset) { return apply_op("trace", {a}, {{"offset", offset}}); }

namespace ops::trace_op {
namespace {

Results expand(const Node& op) {
  batch_and(op.input());
  return {sum(diagonal(op.input(), {.offset = op.integer("offset")}), {-1})};
}

Samples samples(Sampler& make) {
  Samples all = matrix_samples(make);
  all.push_back({{make.integers({3, 4}, -9, 9)}, {{"offset", -1}}});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "trace",
      .summary = "The sum of one diagonal of each matrix.",
      .inputs = {{"a"}},
      .domain = Domain::numeric,
      .attrs = {{"offset", AttrType::integer, 0}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::trace_op
}  // namespace pullback
