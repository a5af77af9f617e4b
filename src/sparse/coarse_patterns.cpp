#include "sparse/coarse_patterns.hpp"

#include <algorithm>

#include "graph/axes.hpp"
#include "pullback/op_def.hpp"

namespace pullback::sparse {
namespace {

Ints named_axes(const Node& node, Var widest) {
  Ints axes;
  for (const std::string& name : node.op().axes.named) {
    if (!node.has(name)) return all_axes(widest.rank());
    const auto* list = std::get_if<Ints>(&node.attr(name).value());
    for (const std::int64_t axis : list != nullptr ? *list : Ints{node.integer(name)})
      axes.push_back(normalize_axis(axis, widest));
  }
  return axes;
}

// The axes of the widest operand that the node does not merely carry, as far as that is certain. An
// op with a rule for vmap may keep to its AxisMap only in some of its forms.
Ints mixed_axes(const Node& node, Var widest) {
  const OpDef& op = node.op();
  Ints axes = all_axes(widest.rank());
  if (op.vmap || axes.empty()) return axes;
  if (op.axes.carried == Carried::unnamed) return named_axes(node, widest);
  if (op.axes.carried == Carried::first) axes.erase(axes.begin());
  if (op.axes.carried == Carried::leading && op.family == "linalg" && axes.size() > 2)
    axes.erase(axes.begin(), axes.end() - 2);
  return axes;
}

}  // namespace

Facts dense_facts(IndexSets& all, const Node& node, const Facts& inputs) {
  Set set = nonzero;
  for (const Fact& input : inputs) set = all.join(set, all.join(input.sets.values<Set>()));
  Facts results;
  for (const Var output : node.outputs())
    results.push_back({Tensor::scalar(holds_sets(output) ? set : nonzero)});
  return results;
}

Facts along_carried_axes(IndexSets& all, const Node& node, const Facts& inputs) {
  Facts results = dense_facts(all, node, inputs);
  Var widest = node.output();
  for (const Var input : node.inputs())
    widest = input.exists() && input.rank() > widest.rank() ? input : widest;
  const Ints mixed = mixed_axes(node, widest);
  const auto places_of = [&](Var variable) {
    Ints places = to_ints(variable.shape());
    for (const std::int64_t axis : mixed) places[axis] = 1;
    return places;
  };
  const Ints places = places_of(widest);
  const auto has_places = [&](Var variable) {
    return variable.rank() == widest.rank() && places_of(variable) == places;
  };
  Tensor sets = Tensor::scalar(nonzero);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Var input = node.input(i);
    if (!holds_sets(input)) continue;
    const bool is_carried = std::ranges::count(node.op().axes.shared, i) == 0 && has_places(input);
    sets = joined(all, sets,
                  is_carried ? joined_along(all, inputs[i].sets, to_ints(input.shape()), mixed)
                             : joined_whole(all, inputs[i].sets),
                  places);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (holds_sets(node.output(i)) && has_places(node.output(i))) results[i].sets = condensed(sets);
  }
  return results;
}

}  // namespace pullback::sparse
