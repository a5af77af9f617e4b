#include "kernels/sort/order.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var factorize(Var x, bool sorted) { return apply_op("factorize", {x}, {{"sorted", sorted}}); }

namespace ops::factorize_op {
namespace {

Types infer(const Inference& op) {
  require_min_rank(op.input(), "x", 1);
  return {{int64, {op.input().dim(0)}}};
}

Kernel kernel(Binding& op) {
  const kernels::AroundAxis rows = around_axis(op.input().shape(), 0);
  return with_scratch(
      op, kernels::factorize(rows.extent, rows.inner, op.input().dtype(), op.flag("sorted")));
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({9}, -2, 2)}},
      {{make.bools({7, 2})}, {{"sorted", false}}},
      {{make.floats({3, 0})}},
      {{make.floats({})}, {}, "rank of at least 1"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "factorize",
      .summary = "For each row of x, its place among the distinct rows.",
      .inputs = {{"x"}},
      .attrs = {{"sorted", AttrType::flag, true}},
      .traits = {.halves = true},
      .infer = infer,
      .no_gradient = "its result is integer",
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::factorize_op
}  // namespace pullback
