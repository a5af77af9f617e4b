#include "ops/rnn/shared/recurrence.hpp"

namespace pullback::ops::rnn_backward_op {
namespace {

using namespace recurrence;

Samples samples(Sampler& make) {
  const Cell cell = rnn_equations();
  return {
      sample(make, cell,
             {.x = {2, 2, 1}, .lengths = Ints{2, 1}, .cotangents = {Ints{2, 2, 2}, Ints{2, 2}}}),
      sample(make, cell, {.x = {1, 1, 1}, .bare = true}),
  };
}

}  // namespace

OpDef define() { return layer_backward_op(rnn_equations(), "rnn", samples); }

}  // namespace pullback::ops::rnn_backward_op
