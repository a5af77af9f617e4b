#include "kernels/image/resample.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

namespace ops::blend_rows_op {
namespace {

Types infer(const Inference& op) {
  const Var table = op.input(0);
  const Var indices = op.input(1);
  if (table.rank() != 2) fail("table is {}, but must be a matrix.", table);
  require_min_rank(indices, "indices", 1);
  require_shape(op.input(2), "weights", indices.shape());
  return {{table.dtype(), with_extent(indices.shape(), indices.rank() - 1, table.dim(1))}};
}

Results expand(const Node& op) {
  const Var indices = op.input(1);
  const Var skipped = unsqueeze(indices < 0, -1);
  const Var rows = where(skipped, 0, gather(op.input(0), maximum(indices, 0)));
  return {sum(rows * where(skipped, 0, unsqueeze(op.input(2), -1)), {-2})};
}

Kernel kernel(Binding& op) {
  const Ints table = op.input_shape(0);
  const kernels::AroundAxis taps = around_axis(op.input(1).shape(), op.input(1).rank() - 1);
  return kernels::blend_rows_kernel(op.input().dtype(),
                                    {table[0], table[1], taps.outer, taps.extent});
}

Samples samples(Sampler& make) {
  const Tensor table = make.floats({4, 3});
  return {
      {{table, make.integers({2, 3, 2}, -1, 3), make.floats({2, 3, 2})}},
      {{table, Sampler::list({2, -1, 2}), make.floats({3})}},
      {{table, make.integers({2, 0}, 0, 3), make.floats({2, 0})}},
      {{table, Sampler::list({2}), make.floats({3})}, {}, "must have shape [1]"},
      {{make.floats({4}), Sampler::list({2}), make.floats({1})}, {}, "must be a matrix"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "blend_rows",
      .summary =
          "Weighted sums of rows of a table, over the last axis of indices. Negative ones are "
          "skipped.",
      .inputs = {{"table"}, {"indices", Role::index}, {"weights"}},
      .domain = Domain::floating,
      .axes = {.carried = Carried::leading, .shared = {0}},
      .infer = infer,
      .expand = expand,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::blend_rows_op
}  // namespace pullback
