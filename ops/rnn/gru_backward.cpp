#include "ops/rnn/shared/recurrence.hpp"

namespace pullback::ops::gru_backward_op {
namespace {

using namespace recurrence;

Samples samples(Sampler& make) {
  const Cell cell = gru_equations();
  return {
      sample(make, cell,
             {.x = {2, 1, 1}, .bare = true, .lengths = Ints{2}, .cotangents = {{}, Ints{1, 2}}},
             {{"direction", "reverse"}}),
  };
}

}  // namespace

OpDef define() { return layer_backward_op(gru_equations(), "gru", samples); }

}  // namespace pullback::ops::gru_backward_op
