#include "passes/readers.hpp"
#include <algorithm>
#include <utility>

namespace pullback {

using detail::Readers;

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
    for (const Var input : target.nodes[listed_nodes_].inputs) {
      if (!input.exists()) continue;
      const auto position = static_cast<std::uint32_t>(reads_.size());
      reads_.push_back(
          {static_cast<std::uint32_t>(listed_nodes_), std::exchange(of(input).latest, position)});
    }
  }
}

// It is, if it leads to a variable with a pending read or to another input of the node. Nodes that
// were replaced lead nowhere.
bool Readers::is_needed_elsewhere(const Node& node, std::size_t input) {
  // What has this many descendants is all but sure to be needed.
  constexpr std::size_t most_visits = 64;
  const GraphData& target = Access::data(node.graph());
  const std::span<const Var> inputs = node.inputs();
  reached_.assign(1, inputs[input]);
  for (std::size_t i = 0; i < reached_.size(); ++i) {
    const Entry entry = of(reached_[i]);
    if (entry.pending > 0 || std::ranges::count(inputs, reached_[i]) > (i == 0 ? 1 : 0))
      return true;
    for (std::uint32_t read = entry.latest; read != detail::no_node; read = reads_[read].earlier) {
      const auto& results = target.nodes[reads_[read].node].outputs;
      reached_.insert(reached_.end(), results.begin(), results.end());
      if (reached_.size() > most_visits) return true;
    }
  }
  return false;
}

bool Rewrite::is_only_use(std::size_t input) const {
  return !this->input(input).exists() ||
         (readers_ != nullptr && !readers_->is_needed_elsewhere(*this, input));
}

}  // namespace pullback
