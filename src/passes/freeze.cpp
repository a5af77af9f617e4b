// Freezing and unfreezing variables by the patterns of their names.
#include <fnmatch.h>

#include "core/fail.hpp"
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

std::vector<Var> unfreeze(Graph& graph, std::string_view pattern) {
  std::vector<Var> found = matching(graph, pattern, is_frozen, "frozen variable");
  for (const Var variable : found) graph.unfreeze(variable);
  return found;
}

}  // namespace pullback
