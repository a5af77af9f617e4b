// Freezing and unfreezing variables by the patterns of their names.
#include <fnmatch.h>

#include <algorithm>
#include <functional>

#include "core/fail.hpp"
#include "graph/build.hpp"
#include "graph/frozen.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

// The variables of these kinds whose names match. A pattern that matches nothing is a mistake.
std::vector<Var> matching(const Graph& graph, std::string_view pattern, bool (*eligible)(Var),
                          std::string_view what) {
  std::vector<Var> found;
  std::vector<std::string> names;
  for (const Var variable : graph.variables()) {
    if (!eligible(variable)) continue;
    names.push_back(variable.name());
    if (fnmatch(std::string(pattern).c_str(), variable.name().c_str(), 0) == 0)
      found.push_back(variable);
  }
  if (found.empty()) fail("\"{}\" matches no {}.{}", pattern, what, suggest(pattern, names));
  return found;
}

}  // namespace

std::vector<Var> freeze(Graph& graph, std::string_view pattern) {
  const auto can_change = [](Var each) {
    return (each.kind() == VarKind::parameter || each.kind() == VarKind::state) &&
           is_floating(each.dtype());
  };
  std::vector<Var> found =
      matching(graph, pattern, can_change, "parameter or floating-point state");
  for (const Var variable : found) graph.freeze(variable);
  return found;
}

std::vector<Var> unfreeze(Graph& graph, std::string_view pattern, const UnfreezeOptions& options) {
  const auto can_change = [](Var each) {
    return is_frozen(each) || (each.kind() == VarKind::constant && is_floating(each.dtype()) &&
                               !has_default_name(each));
  };
  std::vector<Var> found =
      matching(graph, pattern, can_change, "frozen variable or floating-point constant");
  // Undoing a freeze must not begin to train the masks and tables beside the weights.
  if (!options.constants_too && std::ranges::any_of(found, is_frozen))
    std::erase_if(found, std::not_fn(is_frozen));
  // A copy goes first, so that a refusal changes nothing.
  Graph trial = graph.clone();
  for (const Var variable : found) trial.unfreeze(trial[variable.name()]);
  for (const Var variable : found) graph.unfreeze(variable);
  return found;
}

}  // namespace pullback
