#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var scatter(Var x, Var indices, const Operand& updates, const ScatterOptions& options) {
  return apply_op("scatter", {x, indices, updates}, ops::scatter_attrs(options));
}

namespace ops::scatter_op {
namespace {

Samples samples(Sampler& make) {
  const auto list = Sampler::list;
  Samples all = with_each_reduction({{make.floats({4, 2}), list({3, 0, -1}), make.floats({3, 2})}});
  all.insert(
      all.end(),
      {
          {{make.floats({2, 3}), make.integers({2, 2}, -3, 2), make.floats({2})}, {{"axis", -1}}},
          {{make.floats({2, 17}), list({1, 1}), make.floats({17})}, {{"reduction", "add"}}},
          {{make.floats({3}), Tensor::scalar(1), make.floats({})}},
          {{make.integers({3}, -9, 9, int8), list({2, 2}), make.integers({2}, -9, 9, int8)},
           {{"reduction", "mul"}}},
          {{make.floats({3}), list({}), make.floats({0})}},
          {{make.floats({3}), list({3}), make.floats({1})}, {}, "index 3 at position 0"},
          {{make.floats({3}), list({-1}), make.floats({1})}, {{"wrap", false}}, "Use 0 to 2"},
          {{make.floats({3}), list({0, 1}), make.floats({3})}, {}, "does not broadcast to [2]"},
      });
  return all;
}

}  // namespace

OpDef define() {
  return scattering(
      {
          .name = "scatter",
          .summary = "x with updates to the slices that gather reads.",
          .samples = samples,
      },
      Picking::slices);
}

}  // namespace ops::scatter_op
}  // namespace pullback
