#include "kernels/elementwise/gamma.hpp"
#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var polygamma(const Operand& n, Var x) { return apply_op("polygamma", {n, x}); }

namespace ops::polygamma_op {
namespace {

template <class T>
void evaluate(const void* const* inputs, void* output, std::int64_t count) {
  const auto* n = static_cast<const std::int64_t*>(inputs[0]);
  const auto* x = static_cast<const T*>(inputs[1]);
  for (std::int64_t i = 0; i < count; ++i)
    static_cast<T*>(output)[i] = static_cast<T>(kernels::polygamma(n[i], x[i]));
}

Gradients vjp(const Backward& op) {
  return {Var(), op.grad() * polygamma(op.input(0) + 1, op.input(1))};
}

Loop loop(const Node& op) {
  return dispatch_floating(op.output().dtype(), []<class T>() -> Loop { return evaluate<T>; });
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({3, 1}, 0, 3), make.floats({5}, 1, 5)}},
      {{make.integers({}, 1, 1, int32), make.floats({}, -1.7, -1.3)}},
      {{make.integers({}, 2, 2), make.floats({0, 2})}},
      {{make.floats({}), make.floats({2})}, {}, "n must have an integer dtype"},
  };
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "polygamma",
      .summary = "Derivative number n of digamma; NaN for a negative n.",
      .inputs = {{"n", Role::index}, {"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = samples,
  });
}

}  // namespace ops::polygamma_op
}  // namespace pullback
