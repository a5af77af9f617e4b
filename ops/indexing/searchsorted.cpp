#include "kernels/sort/order.hpp"
#include "ops/kit/mapped_axes.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var searchsorted(Var sorted, const Operand& values, SearchSide side) {
  return apply_op("searchsorted", {sorted, values}, {{"side", side}});
}

namespace ops::searchsorted_op {
namespace {

Shape leading_axes(Var x) { return subshape(x.shape(), 0, x.rank() - 1); }

Types infer(const Inference& op) {
  const Var sorted = op.input(0);
  const Var values = op.input(1);
  require_min_rank(sorted, "sorted", 1);
  if (sorted.rank() > 1 &&
      (values.rank() != sorted.rank() || differ(leading_axes(sorted), leading_axes(values)))) {
    fail("sorted is {}, so it must have the same leading axes as values {}.", sorted, values);
  }
  return {{int64, values.shape()}};
}

Results vmap(const Batching& op) {
  if (op.input().rank() > 1) return reapply(op, {op.examples(0), op.examples(1)});
  if (!op.is_mapped(0)) return reapply(op, {op.input(), op.examples(1)});
  const Var rows = reshape(op.examples(1), {op.count(), element_count(op.input(1).shape())});
  return {reshape(reapply(op, {op.examples(), rows})[0], stack_shape(op, op.output().shape()))};
}

Kernel kernel(Binding& op) {
  const std::int64_t rows = element_count(leading_axes(op.input())).value();
  return kernels::searchsorted(
      rows, op.input_shape().back(), element_count(op.output().shape()).value() / rows,
      op.input().dtype(), op.choice<SearchSide>("side") == SearchSide::right);
}

Samples samples(Sampler& make) {
  const Tensor sorted = Sampler::list({-3, -1, -1, 0, 2, 2});
  return {
      {{sorted, make.integers({2, 4}, -4, 3)}},
      {{sorted.reshape({2, 3}), make.integers({2, 5}, -4, 3)}, {{"side", "right"}}},
      {{sorted.cast(float64), make.floats({})}},
      {{make.floats({0}), make.floats({2})}},
      {{sorted.reshape({2, 3}), make.floats({3})}, {}, "same leading axes"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "searchsorted",
      .summary = "Where each value would go in an ascending list.",
      .inputs = {{"sorted"}, {"values"}},
      .attrs = {{"side", AttrType::text, "left", {"left", "right"}}},
      .traits = {.halves = true},
      .infer = infer,
      .no_gradient = "its result is integer",
      .vmap = vmap,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::searchsorted_op
}  // namespace pullback
