#include <algorithm>
#include <functional>
#include <memory_resource>
#include <unordered_map>

#include "graph/frozen.hpp"
#include "graph/structural_hash.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback {
namespace {

// Every literal and every folded node makes a constant of its own, so constants compare by value.
bool is_constant_operand(Var variable) { return variable.exists() && is_fixed(variable); }

std::size_t operand_hash(Var variable) {
  return is_constant_operand(variable) ? hash_of(variable.value()) : std::hash<Var>()(variable);
}

bool same_operand(Var a, Var b) {
  return a == b || (is_constant_operand(a) && is_constant_operand(b) && a.value() == b.value());
}

std::size_t node_hash(const Node& node) {
  std::size_t hash = operation_hash(Access::data(node));
  for (const Var input : node.inputs()) hash = mixed(hash, operand_hash(input));
  return hash;
}

bool same_computation(const Node& a, const Node& b) {
  return same_operation(Access::data(a), Access::data(b)) &&
         std::ranges::equal(a.inputs(), b.inputs(), same_operand);
}

}  // namespace

std::function<Results(const Rewrite&)> merge_common_subexpressions() {
  struct Seen {
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::unordered_multimap<std::size_t, Node> nodes{&memory};
  };
  return [seen = std::make_shared<Seen>()](const Rewrite& node) {
    const std::size_t hash = node_hash(node);
    for (auto [entry, end] = seen->nodes.equal_range(hash); entry != end; ++entry) {
      const Node& earlier = entry->second;
      if (same_computation(earlier, node))
        return Results(earlier.outputs().begin(), earlier.outputs().end());
    }
    seen->nodes.emplace(hash, node);
    return Results();
  };
}

}  // namespace pullback
