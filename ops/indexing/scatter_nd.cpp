#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var scatter_nd(Var x, Var indices, const Operand& updates, const ScatterNdOptions& options) {
  return apply_op("scatter_nd", {x, indices, updates}, {{"reduction", options.reduction}});
}

namespace ops::scatter_nd_op {
namespace {

Results expand(const Node& op) {
  const auto [merged, rows] = merge_indexed_axes(op.input(), op.input(1), 0);
  const Var updated =
      scatter(merged, rows, op.input(2), {.reduction = op.choice<ScatterReduction>("reduction")});
  return {reshape(updated, op.input().shape())};
}

Samples samples(Sampler& make) {
  Samples all = with_each_reduction(
      {.inputs = {make.floats({2, 2, 3}), make.integers({5, 2}, -2, 1), make.floats({5, 3})},
       .concrete = {1}});
  all.insert(all.end(),
             {
                 {.inputs = {make.floats({2, 3}), Sampler::list({1, -1}), make.floats({})},
                  .concrete = {1}},
                 {.inputs = {make.floats({2}), make.integers({0, 1}, 0, 1), make.floats({0})},
                  .concrete = {1}},
                 {{make.floats({2, 3}), Sampler::list({2, 0}), make.floats({})},
                  {},
                  "out of range for shape"},
             });
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "scatter_nd",
      .summary = "x with updates to the slices that gather_nd reads.",
      .inputs = {{"x"}, {"indices", Role::index}, {"updates"}},
      .attrs = {scatter_reduction_attr()},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::scatter_nd_op
}  // namespace pullback
