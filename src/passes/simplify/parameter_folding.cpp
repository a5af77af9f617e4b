#include <algorithm>

#include "graph/build.hpp"
#include "graph/frozen.hpp"
#include "ops/kit/op.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback {

// Only a copy of the node sees the parameters as constants. Any other rule would take them for
// literals, and drop a factor that happens to be 1.
Results fold_parameters(const Rewrite& node) {
  const auto is_parameter = [](Var each) {
    return each.exists() && each.kind() == VarKind::parameter && !notes_of(each).is_optional_input;
  };
  const auto is_constant = [](Var each) { return !each.exists() || is_fixed(each); };
  const auto is_stored = [&](Var each) { return is_parameter(each) || is_constant(each); };
  if (std::ranges::none_of(node.inputs(), is_parameter) ||
      !std::ranges::all_of(node.inputs(), is_stored))
    return {};

  std::vector<Var> values(node.inputs().begin(), node.inputs().end());
  for (Var& value : values) {
    if (is_parameter(value)) value = node.graph().constant(value.value());
  }
  Results results = ops::reapply(node, values);
  if (!std::ranges::all_of(results, is_constant)) return {};
  for (Var& result : results) {
    if (!node.op().no_gradient.empty() || !is_floating(result.dtype())) continue;
    auto storage = std::make_shared<detail::Storage>(detail::Storage{result.value()});
    result = add_variable(
        Access::data(node.graph()),
        {.kind = VarKind::parameter, .type = result.type(), .storage = std::move(storage)},
        "folded");
  }
  return results;
}

}  // namespace pullback
