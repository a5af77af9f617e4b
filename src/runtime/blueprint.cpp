#include "runtime/blueprint.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/symbols.hpp"
#include "lowering/lower.hpp"
#include "lowering/parts/size_checks.hpp"
#include "runtime/derived_values.hpp"

namespace pullback {
namespace {

// Folding these again for each plan would repeat the work and the memory of packing them. Shapes
// and masks stay constants, for rules to look at.
bool is_read_as_weight(Var constant) {
  constexpr std::int64_t most_folded = 1024;
  return constant.value().size() > most_folded && constant.dtype() != int64 &&
         constant.dtype() != boolean;
}

std::vector<Update> all_updates(const Graph& graph, const Signature& signature) {
  std::vector<Update> updates = signature.updates;
  std::vector<Var> roots = signature.outputs;
  std::unordered_set<Var> targets;
  for (const auto& [target, next] : updates) {
    require_member(graph, target);
    require_valid_update(target, next);
    if (!targets.insert(target).second) fail("\"{}\" is updated twice.", target.name());
    roots.push_back(next);
  }
  // A declared update that is overridden reads nothing.
  const auto is_overridden = [&](Var state) { return targets.contains(state); };
  for (const Var state : updated_state(graph, roots, is_overridden))
    updates.push_back({state, graph.update(state)});
  std::erase_if(updates, [](const Update& update) { return update.target == update.next; });
  return updates;
}

// The sizes that are built into a blueprint: those that no fed input has. With m = 0, an extent
// n * m leaves n without a size, and then they all are.
Bindings fixed_dims(const Signature& signature) {
  Bindings fixed = signature.dims;
  for (const Var input : signature.inputs) {
    for (const std::string& name : symbols_of(input.type())) {
      if (!signature.dims.contains(name)) return signature.dims;
      fixed.erase(name);
    }
  }
  return fixed;
}

}  // namespace

Blueprint::Blueprint(GraphData& graph, const Signature& signature,
                     const InterpreterOptions& options, bool may_append)
    : updates(all_updates(graph.self, signature)),
      graph_(graph),
      revision_(graph.planning.revision) {
  std::vector<Replacement> replacements;
  Graph model = copy_model(signature, replacements);
  constants_version_ = detail::version_of(named_constants_);
  const bool simplifies = options.optimize && !Access::data(model).symbols.empty();
  RuleLog log{options.trace, options.stop_after};
  if (simplifies) {
    checks = size_checks(model);
    model = simplify_for_any_size(model, log);
    if (may_append)
      appendings = make_room_to_append(model, signature.inputs.size(), signature.outputs.size());
  }
  outline = std::make_shared<const Outline>(std::move(model), std::move(replacements),
                                            simplifies ? &log : nullptr);
  rules = log.count;
}

// Parameters and state are inputs in the copy. As in any rewrite, its nodes remember what the user
// calls them, so it needs no names.
Graph Blueprint::copy_model(const Signature& signature, std::vector<Replacement>& replacements) {
  std::vector<Var> roots = signature.outputs;
  std::unordered_set<Var> targets;
  for (const auto& [target, next] : updates) {
    roots.push_back(next);
    targets.insert(target);
  }
  Graph model;
  GraphData& data = Access::data(model);
  data.building.interceptor = [](const Node& /*node*/) { return Results(); };
  const auto add_input = [&](Var like) {
    const Type type{like.dtype(), substitute(like.shape(), signature.dims)};
    return add_variable(data, {.kind = VarKind::input, .type = type}, "input");
  };
  std::unordered_map<Var, std::size_t> positions;
  const auto stored_as_input = [&](Var leaf) {
    if (leaf.kind() == VarKind::constant && !is_read_as_weight(leaf)) {
      if (!Access::data(leaf).name_is_generated)
        named_constants_.push_back(Access::data(leaf).storage);
      return is_fixed(leaf) ? Var() : model.constant(leaf.value());
    }
    if (leaf.kind() == VarKind::input)
      fail("the input \"{}\" ({}) is needed, but not fed.", leaf.name(), leaf);
    positions[leaf] = signature.inputs.size() + stored.size();
    stored.push_back({Access::data(leaf).storage, targets.contains(leaf)});
    const Var input = add_input(leaf);
    if (!stored.back().is_updated) Access::data(input).weight = stored.back().storage;
    return input;
  };
  // An attribute may use the symbol of an input whose value nothing reads.
  const auto checked_attr = [&](const Node& /*node*/, const Attr& attr) {
    for (const std::string& name : symbols_of(attr)) {
      if (graph_.symbols.at(name) == detail::no_node && !signature.dims.contains(name) &&
          !data.symbols.contains(name))
        fail("it needs the size of {}. Feed an input that has it in its shape.", name);
    }
    return attr;
  };
  GraphCopier copier(graph_.self, model,
                     {.bindings = signature.dims,
                      .keep_names = false,
                      .leaf = stored_as_input,
                      .attr = checked_attr});
  for (const Var input : signature.inputs) copier.map(input, add_input(input));
  model.set_outputs(copier.copy(roots));
  for (std::size_t i = 0; i < updates.size(); ++i) {
    if (const auto read = positions.find(updates[i].target); read != positions.end())
      replacements.push_back({signature.outputs.size() + i, read->second});
  }
  return model;
}

bool Blueprint::is_outdated() const {
  return revision_ != graph_.planning.revision ||
         constants_version_ != detail::version_of(named_constants_);
}

std::shared_ptr<const Blueprint> Blueprints::get(Signature signature, bool may_append) {
  signature.dims = fixed_dims(signature);
  const auto make = [&] {
    return std::make_shared<const Blueprint>(*graph_, signature, options_, may_append);
  };
  // Each plan then tells its whole story, and shares no routine that an observer could enter twice.
  if (options_.trace || options_.stop_after || options_.observer) return make();
  const std::scoped_lock lock(mutex_);
  const auto matches = [&](const Entry& each) {
    return each.may_append == may_append && each.signature.outputs == signature.outputs &&
           each.signature.inputs == signature.inputs &&
           each.signature.updates == signature.updates && each.signature.dims == signature.dims;
  };
  Entry& entry = known_.get(
      matches, [&] { return Entry{signature, may_append}; }, [](const Entry&) { return 0.0; });
  std::shared_ptr<const Blueprint> blueprint = entry.blueprint.lock();
  if (blueprint && !blueprint->is_outdated()) return blueprint;
  entry.blueprint = blueprint = make();
  entry.kept = blueprint->checks ? blueprint : nullptr;
  return blueprint;
}

}  // namespace pullback
