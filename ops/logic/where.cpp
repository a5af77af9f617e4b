#include "ops/kit/elementwise.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var where(Var condition, const Operand& a, const Operand& b) {
  return apply_op("where", {condition, a, b});
}

namespace ops::where_op {
namespace {

Gradients vjp(const Backward& op) {
  return {Var(), where(op.input(), op.grad(), 0), where(op.input(), 0, op.grad())};
}

template <class Word>
void select(const void* const* inputs, void* output, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const void* chosen = inputs[static_cast<const bool*>(inputs[0])[i] ? 1 : 2];
    static_cast<Word*>(output)[i] = static_cast<const Word*>(chosen)[i];
  }
}

Loop loop(const Node& op) {
  const DType dtype = op.output().dtype();
  if (dtype == float32 || dtype == float64) return kernels::arithmetic_loops(dtype).where;
  return dispatch_size(size_of(dtype), []<class Word>() -> Loop { return select<Word>; });
}

Results simplify(const Rewrite& op) {
  if (literal_of(op.input()) == 1) return {broadcast_to(op.input(1), op.output().shape())};
  if (literal_of(op.input()) == 0) return {broadcast_to(op.input(2), op.output().shape())};
  return {};
}

Samples samples(Sampler& make) {
  return {
      {{make.bools({3, 7}), make.floats({3, 7}), make.floats({3, 7})}},
      {{make.bools({3, 1}), make.floats({}), make.floats({4})}},
      {{make.bools({}), make.floats({2}), make.floats({})}},
      {{make.bools({0}), make.floats({0}), make.floats({1})}},
      {{make.bools({5}), make.integers({5}, -9, 9), make.integers({5}, -9, 9, int16)}},
      {{make.floats({2}), make.floats({2}), make.floats({2})}, {}, "condition must be bool"},
  };
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "where",
          .summary = "a where the condition holds, else b.",
          .inputs = {{"condition", Role::condition}, {"a"}, {"b"}},
          .traits = {.halves = true},
          .vjp = vjp,
          .loop = loop,
          .simplify = simplify,
          .samples = samples,
      },
      [](const Shape& x) -> std::optional<Dim> { return x[0] == 0 ? x[2] : x[1]; });
}

}  // namespace ops::where_op
}  // namespace pullback
