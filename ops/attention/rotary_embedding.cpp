#include "ops/kit/op.hpp"
#include "pullback/ops/attention.hpp"

namespace pullback {

Var rotary_embedding(Var x, Var cos, Var sin, const RotaryEmbeddingOptions& options) {
  return apply_op("rotary_embedding", {x, cos, sin}, {{"interleaved", options.interleaved}});
}

namespace ops::rotary_embedding_op {
namespace {

Shape pair_shape(const Node& op) {
  const Var x = op.input();
  const Var cosines = op.input(1);
  require_min_rank(x, "x", 1);
  require_min_rank(cosines, "cos", 1);
  require_shape(op.input(2), "sin", cosines.shape());
  if (is_less(x.dim(-1), 2 * cosines.dim(-1)) == Truth::yes) {
    fail("cos is {}, but x {} has only {} pairs of features. Give one angle per pair.", cosines, x,
         x.dim(-1) / 2);
  }
  Shape shape = with_extent(x.shape(), x.rank() - 1, cosines.dim(-1));
  require_broadcasts_to(cosines, "cos", shape);
  return shape;
}

Results expand(const Node& op) {
  const Var x = op.input();
  Shape shape = pair_shape(op);
  const Dim turning = 2 * shape.back();
  // The two features of a pair get an axis of their own.
  const std::int64_t within_pair = op.flag("interleaved") ? x.rank() : x.rank() - 1;
  shape.insert(shape.begin() + within_pair, 2);
  const Var front = narrow(x, -1, 0, turning);
  const Results pair = unstack(reshape(front, shape), within_pair);
  const Var cosines = op.input(1);
  const Var sines = op.input(2);
  const Var turned =
      reshape(stack({pair[0] * cosines - pair[1] * sines, pair[0] * sines + pair[1] * cosines},
                    within_pair),
              front.shape());
  if (turning == x.dim(-1)) return {turned};
  return {concat({turned, narrow(x, -1, turning, x.dim(-1) - turning)}, -1)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 4}), make.floats({3, 2}), make.floats({3, 2})}},
      {{make.floats({2, 7}), make.floats({2, 2}), make.floats({2, 2})}, {{"interleaved", true}}},
      {{make.floats({0, 2}), make.floats({1}), make.floats({1})}},
      {{make.floats({3, 4}), make.floats({3, 4}), make.floats({3, 4})}, {}, "one angle per pair"},
      {{make.floats({3, 4}), make.floats({2, 2}), make.floats({2, 2})}, {}, "does not broadcast"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "rotary_embedding",
      .summary = "Rotates pairs of features by angles that are given as cosines and sines.",
      .inputs = {{"x"}, {"cos"}, {"sin"}},
      .domain = Domain::floating,
      .attrs = {{"interleaved", AttrType::flag, false}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::rotary_embedding_op
}  // namespace pullback
