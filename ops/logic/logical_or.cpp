#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var logical_or(const Operand& a, const Operand& b) { return apply_op("logical_or", {a, b}); }

namespace ops::logical_or_op {
namespace {

Results expand(const Node& op) { return {op.input(0) | op.input(1)}; }

}  // namespace

OpDef define() {
  return {
      .name = "logical_or",
      .summary = "Whether either holds.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::logical,
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = bool_samples,
  };
}

}  // namespace ops::logical_or_op
}  // namespace pullback
