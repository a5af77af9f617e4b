#include "ops/indexing/shared/segments.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback {

Var bincount(Var x, const BincountOptions& options) {
  return apply_op("bincount", {x, options.weights}, {{"min_length", options.min_length}});
}

namespace ops::bincount_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Var weights = op.input(1).exists() ? op.input(1) : ones_like(x);
  require_shape(weights, "weights", x.shape());
  // While min_length is the larger, the largest element does not call for a new plan.
  const Dim bins = as_extent(maximum(id_count(x), from_dim(op.graph(), op.dim("min_length"))));
  return {reduce_segments(weights, x, bins, ScatterReduction::add)};
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({7}, 0, 4, uint8)}},
      {{make.integers({2, 3}, 0, 2), make.floats({2, 3})}, {{"min_length", 5}}},
      {{Sampler::list({})}},
      {{Sampler::list({2, -1})}, {}, "index -1 at position 1"},
      {{Sampler::list({2, 1}), make.floats({3})}, {}, "weights is"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "bincount",
      .summary = "How often each of 0, 1, ..., max(x) occurs in x, or the sum of its weights.",
      .inputs = {{"x", Role::index}, {"weights", Role::value, Arity::optional}},
      .domain = Domain::numeric,
      .attrs = {{"min_length", AttrType::dim, 0}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::bincount_op
}  // namespace pullback
