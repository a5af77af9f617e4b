#include "passes/edit/weight_uses.hpp"

#include <fnmatch.h>

#include "core/fail.hpp"
#include "graph/build.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/permutation.hpp"

namespace pullback {

std::optional<WeightUse> weight_use(const Node& node) {
  const bool is_linear = node.is(op::linear);
  if (!is_linear && !(node.is(op::matmul) && !node.flag("transpose_a"))) return {};
  WeightUse use{node.input(1), node.input(1), is_linear || node.flag("transpose_b")};
  for (Node step = use.values.producer(); step && use.values.rank() == 2;
       step = use.values.producer()) {
    if (step.is(op::dequantize)) break;
    if (step.is(op::permute) && step.inputs().size() == 1) {
      use.has_outputs_first ^= ops::permutation_of(step.output()) == Ints{1, 0};
    } else if (step.is(op::transpose) || step.is(op::swap_axes)) {
      use.has_outputs_first ^= step.is(op::transpose) || step.axis("axis1") != step.axis("axis2");
    } else if (!is_one_of(step, {op::identity, op::cast})) {
      return {};
    }
    use.values = step.input();
  }
  use.stored = use.values.producer() ? use.values.producer().input() : use.values;
  const bool is_stored = Access::data(use.stored).storage != nullptr;
  return is_stored && use.values.rank() == 2 && is_floating(use.values.dtype()) ? std::optional(use)
                                                                                : std::nullopt;
}

std::vector<WeightUse> weight_uses(const Graph& graph, std::string_view pattern) {
  if (graph.outputs().empty()) fail("the model has no outputs. Call set_outputs first.");
  const std::vector<bool> live = live_variables(graph, graph.outputs());
  std::vector<WeightUse> found;
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    const std::optional<WeightUse> use =
        live[Access::id(node.output())] ? weight_use(node) : std::nullopt;
    if (!use) continue;
    names.push_back(use->stored.name());
    if (fnmatch(std::string(pattern).c_str(), names.back().c_str(), 0) == 0) found.push_back(*use);
  }
  if (found.empty())
    fail("\"{}\" matches no weight of a matrix product.{}", pattern, suggest(pattern, names));
  return found;
}

}  // namespace pullback
