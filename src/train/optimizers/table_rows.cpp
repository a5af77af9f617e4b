#include "train/optimizers/table_rows.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/data.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {
namespace {

bool adds_rows_to_zeros(const Node& node) {
  if (!node.is(op::scatter) || node.axis() != 0 ||
      node.choice<ScatterReduction>("reduction") != ScatterReduction::add)
    return false;
  const Node start = node.input().producer();
  return start.is(op::full) && start.number("value") == 0;
}

// The scatters and what joins them, in their order. None if the gradient has another term.
std::vector<Node> lookup_terms(Var gradient) {
  constexpr std::size_t most_nodes = 1024;
  std::vector<Node> nodes;
  for (std::vector<Var> pending = {gradient}; !pending.empty();) {
    const Node node = pending.back().producer();
    pending.pop_back();
    if (!node || node.output().shape() != gradient.shape() || nodes.size() == most_nodes) return {};
    nodes.push_back(node);
    if (adds_rows_to_zeros(node)) continue;
    if (!is_one_of(node, {op::identity, op::cast, op::add})) return {};
    pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
  }
  std::ranges::sort(nodes, {}, [](const Node& node) { return Access::id(node); });
  return nodes;
}

}  // namespace

bool is_from_lookups(Var gradient) { return !lookup_terms(gradient).empty(); }

// The terms are built again, for a table that has a row for each lookup.
std::optional<TableRows> table_rows(Var gradient) {
  constexpr std::int64_t few_rows = 1024;
  const std::vector<Node> terms = lookup_terms(gradient);
  if (terms.empty() || gradient.dim(0).value() < few_rows) return {};
  std::vector<Var> lists;
  Dim count = 0;
  for (const Node& term : terms) {
    if (!term.is(op::scatter)) continue;
    lists.push_back(reshape(term.input(1), {element_count(term.input(1).shape())}));
    count = count + lists.back().dim(0);
  }
  if (is_less(count, gradient.dim(0)) == Truth::no) return {};
  const Var given = concat(lists);
  const Var rows = where(given < 0, given + gradient.dim(0).value(), given);
  const Var slots = factorize(rows, false);

  std::unordered_map<Var, Var> compact;
  Dim first = 0;
  for (const Node& term : terms) {
    std::vector<Var> inputs;
    if (term.is(op::scatter)) {
      const Shape& shape = term.input(1).shape();
      inputs = {full(gradient.graph(), term.output().dtype(),
                     ops::with_extent(gradient.shape(), 0, count), 0),
                reshape(narrow(slots, 0, first, element_count(shape)), shape), term.input(2)};
      first = first + element_count(shape);
    } else {
      for (const Var input : term.inputs()) inputs.push_back(compact.at(input));
    }
    compact[term.output()] = ops::reapply(term, inputs)[0];
  }
  return TableRows{rows, slots, compact.at(gradient)};
}

}  // namespace pullback
