#include "sparse/coarse_patterns.hpp"

#include <algorithm>

#include "graph/axes.hpp"
#include "ops/fft/shared/fourier.hpp"
#include "ops/kit/op.hpp"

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
  return axes;
}

// For a batch of matrices or of signals: how many axes the batch has.
std::int64_t batch_rank(const Node& node, Var widest) {
  const OpDef& op = node.op();
  if (op.axes.carried != Carried::leading || op.vmap) return 0;
  if (op.family == "fft") return ops::signal_axis(node);
  return op.family == "linalg" ? widest.rank() - 2 : 0;
}

// Each result element gets all that its member of the batch has in the inputs.
void tie_within_members(IndexSets& all, const Node& node, const Facts& inputs, const Ints& batch,
                        Facts& results) {
  const auto has_batch = [&](Var variable) {
    const Ints shape = to_ints(variable.shape());
    return shape.size() >= batch.size() &&
           std::ranges::equal(std::span(shape).first(batch.size()), batch);
  };
  const auto one_each = [&](Var variable) {
    Ints shape = batch;
    shape.resize(variable.rank(), 1);
    return shape;
  };
  Tensor sets = Tensor::scalar(nonzero);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Var input = node.input(i);
    if (!holds_sets(input)) continue;
    Tensor own = joined_whole(all, inputs[i].sets);
    if (has_batch(input)) {
      Ints within = all_axes(input.rank());
      within.erase(within.begin(), within.begin() + std::ssize(batch));
      own =
          spread(joined_along(all, inputs[i].sets, to_ints(input.shape()), within), one_each(input))
              .reshape(batch);
    }
    sets = joined(all, sets, own, batch);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Var output = node.output(i);
    if (holds_sets(output) && has_batch(output))
      results[i].sets = condensed(spread(sets, batch).reshape(one_each(output)));
  }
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
  if (const std::int64_t rank = batch_rank(node, widest); rank > 0) {
    tie_within_members(all, node, inputs, to_ints(ops::subshape(widest.shape(), 0, rank)), results);
    return results;
  }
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
