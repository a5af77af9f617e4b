#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var logical_and(const Operand& a, const Operand& b) { return apply_op("logical_and", {a, b}); }

namespace ops::logical_and_op {
namespace {

Results expand(const Node& op) { return {op.input(0) & op.input(1)}; }

}  // namespace

OpDef define() {
  return {
      .name = "logical_and",
      .summary = "Whether both hold.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::logical,
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = bool_samples,
  };
}

}  // namespace ops::logical_and_op
}  // namespace pullback
