#include "ops/kit/op.hpp"

namespace pullback {

Var cosine_similarity(Var a, Var b, const CosineSimilarityOptions& options) {
  return apply_op("cosine_similarity", {a, b},
                  {{"axis", options.axis}, {"epsilon", options.epsilon}});
}

namespace ops::cosine_similarity_op {
namespace {

Results expand(const Node& op) {
  const Shape shape = broadcast_shapes(op.inputs());
  const NormalizeOptions options = {.axis = op.integer("axis"), .epsilon = op.number("epsilon")};
  const auto direction = [&](Var x) { return normalize(broadcast_to(x, shape), options); };
  return {sum(direction(op.input(0)) * direction(op.input(1)), {options.axis})};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 5}), make.floats({3, 5})}},
      {{make.floats({3, 2}), make.floats({2})}, {{"axis", 0}, {"epsilon", 1e-3}}},
      {{make.floats({0, 2}), make.floats({2})}},
      {{make.floats({2}), make.floats({3})}, {}, "do not broadcast"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "cosine_similarity",
      .summary = "The cosine of the angle between a and b along the axis.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::floating,
      .attrs = {{"axis", AttrType::integer, -1}, {"epsilon", AttrType::number, 1e-8}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::cosine_similarity_op
}  // namespace pullback
