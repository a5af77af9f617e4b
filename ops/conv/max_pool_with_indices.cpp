#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

MaxPoolResult max_pool_with_indices(Var x, const PoolOptions& options) {
  const Node node = apply_op("max_pool_with_indices", {x}, ops::pool_attrs(options)).producer();
  return {node.output(0), node.output(1)};
}

namespace ops::max_pool_with_indices_op {
namespace {

// Winners are chosen in float64, which rounds 64-bit integers but holds their ranks.
Var comparable(Var x) {
  if (x.dtype() != int64 && x.dtype() != uint64) return x;
  return reshape(factorize(reshape(x, {-1})), x.shape());
}

Results expand(const Node& op) {
  const Var x = op.input();
  const Var values = apply_op("max_pool", {x}, op.attrs());
  const Shape size = split_spatial(op).size;
  // Pixels count from 1 here, since a window without a winner selects 0.
  const Var pixels = range(op.graph(), element_count(size), {.dtype = float64}) + 1;
  const Var numbers = broadcast_to(reshape(pixels, join_spatial(op, {1, 1, size})), x.shape());
  return {values,
          cast(apply_op("max_pool_select", {numbers, comparable(x)}, op.attrs()), int64) - 1};
}

}  // namespace

OpDef define() {
  return {
      .name = "max_pool_with_indices",
      .summary = "The maximum of each window, and its position among the pixels of its image.",
      .inputs = {{"x"}},
      .domain = Domain::numeric,
      .attrs = pool_schema(),
      .expand = expand,
      .samples = pool_samples,
  };
}

}  // namespace ops::max_pool_with_indices_op
}  // namespace pullback
