#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var scatter_along_axis(Var x, Var indices, const Operand& updates,
                       const ScatterAlongAxisOptions& options) {
  return apply_op("scatter_along_axis", {x, indices, updates},
                  ops::scatter_attrs({options.axis, options.reduction, options.wrap}));
}

namespace ops::scatter_along_axis_op {
namespace {

Samples samples(Sampler& make) {
  Samples all = with_each_reduction(
      {{make.floats({3, 2}), make.integers({4, 2}, -3, 2), make.floats({4, 2})}, {{"axis", 0}}});
  all.insert(
      all.end(),
      {
          {{make.floats({2, 3}), make.integers({1, 4}, 0, 2), make.floats({})},
           {{"reduction", "mul"}}},
          {{make.bools({3}), Sampler::list({0, 0, 2}), make.bools({3})}, {{"reduction", "add"}}},
          {{make.floats({2, 3}), make.integers({0, 3}, 0, 1), make.floats({0, 3})}, {{"axis", 0}}},
          {{make.floats({2, 1}), make.integers({2, 3}, 0, 1), make.floats({})},
           {{"axis", 0}},
           "apart from axis 0"},
          {{make.floats({2}), Sampler::list({2}), make.floats({})}, {}, "out of range"},
      });
  return all;
}

}  // namespace

OpDef define() {
  return scattering(
      {
          .name = "scatter_along_axis",
          .summary = "x with updates to the elements that take_along_axis reads.",
          .samples = samples,
      },
      Picking::elements);
}

}  // namespace ops::scatter_along_axis_op
}  // namespace pullback
