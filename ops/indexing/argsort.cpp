#include "kernels/sort/order.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var argsort(Var x, const SortOptions& options) {
  return apply_op("argsort", {x},
                  {{"axis", options.axis}, {"descending", bool(options.descending)}});
}

namespace ops::argsort_op {
namespace {

Types infer(const Inference& op) {
  const Var x = op.input();
  const std::int64_t axis = op.axis();
  if (!op.has("count")) return {{int64, x.shape()}};
  if (is_less(x.dim(axis), op.dim("count")) == Truth::yes) {
    fail("cannot take {} elements from axis {} of {}.", op.dim("count"), axis, x);
  }
  return {{int64, with_extent(x.shape(), axis, op.dim("count"))}};
}

Kernel kernel(Binding& op) {
  return with_scratch(
      op, kernels::argsort(around_axis(op.input().shape(), op.axis()), op.input().dtype(),
                           op.output_shape()[op.axis()], op.flag("descending"), op.threads()));
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({3, 7}, -2, 2, int8)}},
      {{make.floats({3, 4, 2})}, {{"axis", 1}, {"descending", true}}},
      {{make.integers({40}, 0, 9, uint64)}, {{"count", 2}}},
      {{make.floats({2, 0})}},
      {{make.floats({})}, {}, "has no axes"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "argsort",
      .summary = "The indices that sort x stably along an axis; with `count`, the first of them.",
      .inputs = {{"x"}},
      .attrs = {{"axis", AttrType::integer, -1},
                {"descending", AttrType::flag, false},
                {"count", AttrType::dim, Attr()}},
      .traits = {.halves = true},
      .axes = {Carried::unnamed, {"axis"}},
      .infer = infer,
      .no_gradient = "its result is integer",
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::argsort_op
}  // namespace pullback
