#include "ops/rnn/shared/recurrence.hpp"

namespace pullback {

LstmResult lstm(Var x, const RnnWeights& weights, const LstmState& state,
                const SequenceOptions& sequence, const LstmOptions& options) {
  using namespace ops::recurrence;
  const Vars results = apply_layer("lstm", x, weights, {state.hidden, state.cell, options.peephole},
                                   sequence, attrs_of(options));
  return {results[0], {results[1], results[2]}};
}

namespace ops::lstm_op {
namespace {

using namespace recurrence;

Samples samples(Sampler& make) {
  const Cell cell = lstm_equations();
  return {
      sample(make, cell, {.x = {3, 2, 1}, .lengths = Ints{3, 1}}),
      sample(make, cell, {.x = {2, 1, 1}, .peephole = true}),
      sample(make, cell, {.x = {2, 1, 3}, .directions = {2}, .bare = true},
             {{"direction", "bidirectional"}}),
      sample(make, cell, {.x = {2, 2, 1}}, {{"cell_clip", 0.25}}),
      sample(make, cell, {.x = {2, 0, 3}, .bare = true, .batch_first = true}),
      sample(make, cell, {.x = {2, 1, 3}}, {{"direction", "both"}}, "unknown direction"),
  };
}

}  // namespace

OpDef define() {
  return layer_op(lstm_equations(),
                  {.name = "lstm",
                   .summary = "A long short-term memory layer: the hidden state of every step, and "
                              "the last hidden and cell state.",
                   .samples = samples});
}

}  // namespace ops::lstm_op
}  // namespace pullback
