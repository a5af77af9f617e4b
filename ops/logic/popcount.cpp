#include <bit>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var popcount(Var x) { return apply_op("popcount", {x}); }

namespace ops::popcount_op {
namespace {

Loop loop(const Node& op) {
  return integer_loop(
      op, []<class T>(T x) { return std::popcount(static_cast<std::make_unsigned_t<T>>(x)); });
}

Samples samples(Sampler& make) {
  return {{{make.integers({3, 7}, -99, 99, int8)}},
          {{make.integers({}, -9, 9)}},
          {{make.integers({0}, 0, 1, uint32)}},
          {{make.floats({2})}, {}, "must be integers"}};
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "popcount",
      .summary = "How many bits are set, in two's complement.",
      .inputs = {{"x"}},
      .domain = Domain::integer,
      .no_gradient = "its operand is an integer",
      .loop = loop,
      .samples = samples,
  });
}

}  // namespace ops::popcount_op
}  // namespace pullback
