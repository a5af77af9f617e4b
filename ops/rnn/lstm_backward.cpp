#include "ops/rnn/shared/recurrence.hpp"

namespace pullback::ops::lstm_backward_op {
namespace {

using namespace recurrence;

Samples samples(Sampler& make) {
  const Cell cell = lstm_equations();
  return {
      sample(make, cell,
             {.x = {2, 1, 1},
              .bare = true,
              .lengths = Ints{2},
              .cotangents = {Ints{2, 1, 2}, {}, Ints{1, 2}}}),
      sample(make, cell, {.x = {2, 1, 1}, .cotangents = {{}, {}, Ints{2, 2}}}, {},
             "must have shape [1, 2]"),
  };
}

}  // namespace

OpDef define() { return layer_backward_op(lstm_equations(), "lstm", samples); }

}  // namespace pullback::ops::lstm_backward_op
