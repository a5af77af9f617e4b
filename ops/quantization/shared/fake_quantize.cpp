#include "graph/transaction.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/quantization.hpp"

namespace pullback {

Var fake_quantize(Var x, Var scale, const FakeQuantizeOptions& options) {
  if (options.low > options.high)
    fail("fake_quantize: low is {}, but must not exceed high, {}.", options.low, options.high);
  Transaction transaction(x.graph());
  const Var steps = x / scale, whole = stop_gradient(round(steps));
  const Var zero = options.zero_point.exists() ? cast(options.zero_point, steps.dtype()) : Var();
  const Var bounded = zero.exists() ? clip(whole + zero, options.low, options.high) - zero
                                    : clip(whole, options.low, options.high);
  // The difference of a number and its rounded form is exact, and so is their sum.
  const Var result =
      where(equal(bounded, whole), steps + stop_gradient(whole - steps), bounded) * scale;
  transaction.commit();
  return result;
}

}  // namespace pullback
