#include "passes/readers.hpp"
#include <algorithm>

namespace pullback {

Readers::Entry& Readers::of(Var variable) {
  if (Access::id(variable) >= entries_.size()) entries_.resize(Access::id(variable) + 1);
  return entries_[Access::id(variable)];
}

void Readers::begin(const Node& copy) {
  for (const Var input : copy.inputs()) {
    if (input.exists()) --of(input).pending;
  }
}

void Readers::record(Var from, Var to) {
  of(to).pending += source_uses_[Access::id(from)];
  GraphData& target = Access::data(to.graph());
  for (; listed_nodes_ < target.nodes.size(); ++listed_nodes_) {
    const Node node = Access::node(target, listed_nodes_);
    for (const Var input : node.inputs()) {
      if (input.exists()) of(input).nodes.push_back(node);
    }
  }
}

// It is, if it leads to a variable with a pending read or to another input of the node. Nodes that
// were replaced lead nowhere.
bool Readers::is_needed_elsewhere(const Node& node, std::size_t input) {
  // What has this many descendants is all but sure to be needed.
  constexpr std::size_t most_visits = 64;
  std::vector<Var> reached = {node.input(input)};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Var each = reached[i];
    if (of(each).pending > 0 || std::ranges::count(node.inputs(), each) > (i == 0 ? 1 : 0))
      return true;
    for (const Node& reader : of(each).nodes) {
      reached.insert(reached.end(), reader.outputs().begin(), reader.outputs().end());
      if (reached.size() > most_visits) return true;
    }
  }
  return false;
}

std::vector<bool> Readers::only_uses(const Node& node) {
  std::vector<bool> only(node.inputs().size(), true);
  // No rule reads past a node with very many inputs, for which this would be quadratic.
  constexpr std::size_t most_inputs = 64;
  for (std::size_t i = 0; i < only.size(); ++i)
    only[i] =
        !node.input(i).exists() || (only.size() <= most_inputs && !is_needed_elsewhere(node, i));
  return only;
}

}  // namespace pullback
