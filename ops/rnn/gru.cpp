#include "ops/rnn/shared/recurrence.hpp"

namespace pullback {

RnnResult gru(Var x, const RnnWeights& weights, Var hidden, const SequenceOptions& sequence,
              const GruOptions& options) {
  using namespace ops::recurrence;
  const Vars results = apply_layer("gru", x, weights, {hidden}, sequence, attrs_of(options));
  return {results[0], results[1]};
}

namespace ops::gru_op {
namespace {

using namespace recurrence;

Samples samples(Sampler& make) {
  const Cell cell = gru_equations();
  return {
      sample(make, cell, {.x = {3, 2, 1}, .lengths = Ints{2, 3}}, {{"direction", "reverse"}}),
      sample(make, cell, {.x = {1, 2, 3}, .batch_first = true}, {{"linear_before_reset", false}}),
      sample(make, cell, {.x = {0, 1, 3}, .bare = true}),
      sample(make, cell, {.x = {2, 1, 3}, .directions = {2}}, {}, "must have shape [1, 6, 2]"),
  };
}

}  // namespace

OpDef define() {
  return layer_op(
      gru_equations(),
      {.name = "gru",
       .summary =
           "A layer of gated recurrent units: the hidden state of every step, and the last one.",
       .samples = samples});
}

}  // namespace ops::gru_op
}  // namespace pullback
