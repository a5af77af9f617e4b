#include <algorithm>
#include <functional>
#include <string_view>

#include "graph/frozen.hpp"
#include "passes/rewrite.hpp"

namespace pullback {
namespace {

// Every literal and every folded node makes a constant of its own, so constants compare by value.
bool is_constant_operand(Var variable) { return variable.exists() && is_fixed(variable); }

std::size_t operand_hash(Var variable) {
  if (!is_constant_operand(variable)) return std::hash<Var>()(variable);
  const Tensor& value = variable.value();
  constexpr std::size_t hashed_bytes = 512;
  return std::hash<std::string_view>()(
      {static_cast<const char*>(value.data()), std::min(value.byte_size(), hashed_bytes)});
}

bool same_operand(Var a, Var b) {
  return a == b || (is_constant_operand(a) && is_constant_operand(b) && a.value() == b.value());
}

std::size_t node_hash(const Node& node) {
  std::size_t hash = std::hash<const OpDef*>()(&node.op());
  const auto mix = [&](std::size_t part) { hash = hash * 0x9E3779B97F4A7C15U + part; };
  for (const Var input : node.inputs()) mix(operand_hash(input));
  for (const Attr& attr : Access::data(node).attrs) mix(std::hash<std::string>()(to_string(attr)));
  return hash;
}

bool same_computation(const Node& a, const Node& b) {
  return &a.op() == &b.op() && a.outputs().size() == b.outputs().size() &&
         std::ranges::equal(a.inputs(), b.inputs(), same_operand) &&
         Access::data(a).attrs == Access::data(b).attrs;
}

}  // namespace

Rule merge_common_subexpressions() {
  return
      [seen = std::make_shared<std::unordered_multimap<std::size_t, Node>>()](const Rewrite& node) {
        const std::size_t hash = node_hash(node);
        for (auto [entry, end] = seen->equal_range(hash); entry != end; ++entry) {
          const Node& earlier = entry->second;
          if (same_computation(earlier, node))
            return Results(earlier.outputs().begin(), earlier.outputs().end());
        }
        seen->emplace(hash, node);
        return Results();
      };
}

}  // namespace pullback
