#include "ops/kit/halves.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

bool is_half_variable(Var variable) { return variable.exists() && is_half(variable.dtype()); }

}  // namespace

bool needs_widening(const Node& node) {
  return !node.op().traits.halves && std::ranges::any_of(node.inputs(), is_half_variable);
}

Results widen_halves(const Node& node) {
  std::vector<Var> inputs(node.inputs().begin(), node.inputs().end());
  for (Var& input : inputs) {
    if (is_half_variable(input)) input = cast(input, float32);
  }
  Results results = reapply(node, inputs);
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = cast(results[i], node.output(i).dtype());
  return results;
}

Var at_least_float32(Var x) { return cast(x, promote(x.dtype(), float32)); }

}  // namespace pullback::ops
