#include "ops/rnn/shared/recurrence.hpp"

namespace pullback {

RnnResult rnn(Var x, const RnnWeights& weights, Var hidden, const SequenceOptions& sequence,
              const RnnOptions& options) {
  using namespace ops::recurrence;
  const Vars results = apply_layer("rnn", x, weights, {hidden}, sequence, attrs_of(options));
  return {results[0], results[1]};
}

namespace ops::rnn_op {
namespace {

using namespace recurrence;

Samples samples(Sampler& make) {
  const Cell cell = rnn_equations();
  const Attrs both = {{"direction", "bidirectional"}};
  return {
      sample(make, cell, {.x = {3, 1, 3}}),
      sample(make, cell,
             {.x = {3, 2, 1}, .directions = {2}, .lengths = Ints{1, 2, 0}, .batch_first = true},
             both),
      sample(make, cell, {.x = {2, 3, 1}, .directions = {1}, .bare = true},
             {{"direction", "reverse"}, {"activation", "softplus"}}),
      sample(make, cell, {.x = {0, 2, 3}, .lengths = Ints{0, 0}}),
      sample(make, cell, {.x = {2, 0, 3}, .bare = true}),
      sample(make, cell, {.x = {2, 3}}, {}, "must be [time, batch, features]"),
      sample(make, cell, {.x = {2, 1, 3}}, both, "must have shape [2, 2, 2]"),
      sample(make, cell, {.x = {2, 1, 3}, .lengths = Ints{1, 1}}, {}, "must have shape [1]"),
      sample(make, cell, {.x = {2, 1, 3}, .lengths = Ints{3}}, {}, "Use 0 to 2"),
      sample(make, cell, {.x = {2, 1, 3}, .lengths = Ints{-1}}, {}, "Use 0 to 2"),
  };
}

}  // namespace

OpDef define() {
  return layer_op(
      rnn_equations(),
      {.name = "rnn",
       .summary = "A plain recurrent layer: the hidden state of every step, and the last one.",
       .samples = samples});
}

}  // namespace ops::rnn_op
}  // namespace pullback
