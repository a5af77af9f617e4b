#include <cmath>
#include "lowering/rules.hpp"
#include "ops/kit/infinity.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops {

// Unlike the square root, the power is +0 at -0 and +infinity at -infinity.
Results take_square_root(const Rewrite& op) {
  const std::optional<double> b = literal_of(op.input(1));
  if (!b || std::abs(*b) != 0.5 || op.input().shape() != op.output().shape()) return {};
  const Var root = where(equal(op.input(), -infinity), infinity, abs(sqrt(op.input())));
  return {*b > 0 ? root : reciprocal(root)};
}

}  // namespace pullback::ops
