#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/draws.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var dropout(Var x, const DropoutOptions& options) {
  return apply_op("dropout", {x, options.key},
                  {{"rate", options.rate},
                   {"shared_axes", options.shared_axes},
                   {"training", options.training},
                   {"stream", options.stream}});
}

namespace ops::dropout_op {
namespace {

// The same key and stream drop the same elements.
Gradients vjp(const Backward& op) { return reapply(op, {op.grad(), key_of(op)}); }

// Examples with one key drop the same elements.
Results vmap(const Batching& op) {
  Ints shared = normalize_axes(op.integers("shared_axes"), op.input());
  for (std::int64_t& axis : shared) ++axis;
  Var key = key_of(op);
  if (op.is_mapped(1)) {
    key = op.examples(1);
  } else if (key.exists()) {
    shared.push_back(0);
    if (key.rank() > 1) key = unsqueeze(key, 0);
  }
  return reapply(op, {op.examples(), key}, {{"shared_axes", shared}});
}

Results expand(const Node& op) {
  const Var x = op.input();
  const double rate = probability_attr(op, "rate");
  Shape shape = x.shape();
  for (const std::int64_t axis : normalize_axes(op.integers("shared_axes"), x)) shape[axis] = 1;
  if (!op.flag("training") || rate == 0) return {x};
  return {where(draw_uniform(op, shape, float32) < rate, 0, x * (rate < 1 ? 1 / (1 - rate) : 0))};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 7})}, {{"training", true}, {"rate", 0.3}}},
      {{make.floats({2, 3, 4})}, {{"training", true}, {"shared_axes", Ints{-1}}}},
      {{make.floats({3})}, {{"training", true}, {"rate", 1}}},
      {{make.floats({})}, {{"training", true}}},
      {{make.floats({0, 2})}, {{"training", true}}},
      {{make.floats({3})}},
      {{make.floats({3})}, {{"rate", 1.5}}, "from 0 to 1"},
  };
}

}  // namespace

OpDef define() {
  return drawing({
      .name = "dropout",
      .summary = "In training, zeroes elements at random and scales the others to keep the mean.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {{"rate", AttrType::number, 0.5},
                {"shared_axes", AttrType::integers, Ints{}},
                {"training", AttrType::flag, false}},
      .vjp = vjp,
      .vmap = vmap,
      .expand = expand,
      .in_mode = with_training_flag,
      .samples = samples,
  });
}

}  // namespace ops::dropout_op
}  // namespace pullback
