#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var gather_nd(Var x, Var indices, std::int64_t batch_dims) {
  return apply_op("gather_nd", {x, indices}, {{"batch_dims", batch_dims}});
}

namespace ops::gather_nd_op {
namespace {

Results expand(const Node& op) {
  const auto [merged, rows] = merge_indexed_axes(op.input(), op.input(1), op.integer("batch_dims"));
  return {gather(merged, rows)};
}

Samples samples(Sampler& make) {
  return {
      {.inputs = {make.floats({3, 4, 2}), make.integers({5, 2}, -3, 2)}, .concrete = {1}},
      {.inputs = {make.floats({2, 3, 2}), make.integers({2, 3, 1}, -3, 2)},
       .attrs = {{"batch_dims", 1}},
       .concrete = {1}},
      {.inputs = {make.floats({2, 3}), Sampler::list({1, -1})}, .concrete = {1}},
      {.inputs = {make.floats({2, 3}), make.integers({0, 1}, 0, 1)}, .concrete = {1}},
      {{make.floats({2, 3}), Sampler::list({0, 3})}, {}, "out of range for shape [2, 3]"},
      {{make.floats({2}), Sampler::list({0, 0})}, {}, "address 2 axes"},
      {{make.floats({2}), Sampler::list({0})}, {{"batch_dims", 1}}, "allows 0 to 0"},
      {{make.floats({2, 2}), make.integers({3, 1}, 0, 1)},
       {{"batch_dims", 1}},
       "differ in their first"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "gather_nd",
      .summary = "The slices of x at the coordinates in the last axis of the indices.",
      .inputs = {{"x"}, {"indices", Role::index}},
      .attrs = {{"batch_dims", AttrType::integer, 0}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::gather_nd_op
}  // namespace pullback
