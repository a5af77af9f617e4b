#include "runtime/derived_values.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "core/memory.hpp"
#include "graph/format.hpp"
#include "graph/structural_hash.hpp"

namespace pullback::detail {

// A weight, a constant, or one result of an operation. It names its parts by their numbers, so
// neither comparing nor freeing it recurses.
struct Recipe {
  struct Part {
    std::uint64_t number = 0;
    Shape shape;
    DType dtype = float32;

    bool operator==(const Part&) const = default;
  };

  std::optional<Tensor> constant;
  /// The handles in it only count its results.
  NodeData operation{nullptr};
  std::vector<Part> parts;
  std::size_t result = 0;
  /// All that it reads, in the order of their addresses.
  std::vector<std::shared_ptr<const Storage>> weights;
  std::uint64_t number = 0;

  std::size_t hash() const {
    std::size_t all = mixed(constant ? hash_of(*constant) : operation_hash(operation), result);
    for (const Part& part : parts) all = mixed(all, part.number);
    return weights.empty() ? all : mixed(all, std::hash<const Storage*>()(weights[0].get()));
  }
  bool equals(const Recipe& other) const {
    return constant == other.constant && parts == other.parts && result == other.result &&
           weights == other.weights && same_operation(operation, other.operation);
  }
};

namespace {

using KnownRecipes = std::unordered_multimap<std::size_t, std::weak_ptr<const Recipe>>;
using RecipeList = std::vector<std::shared_ptr<const Recipe>>;

void add_weights(std::vector<std::shared_ptr<const Storage>>& weights, const Recipe& part) {
  weights.insert(weights.end(), part.weights.begin(), part.weights.end());
  std::ranges::sort(weights);
  weights.erase(std::unique(weights.begin(), weights.end()), weights.end());
}

std::shared_ptr<const Storage> weight_in(const Schedule::Buffer& buffer, const Weights& weights) {
  return buffer.place == Schedule::Buffer::Place::input ? weights[buffer.index] : nullptr;
}

// The recipes of a schedule's buffers.
class Recipes {
 public:
  Recipes(const Schedule& schedule, const Weights& weights, KnownRecipes& known)
      : schedule_(schedule),
        weights_(weights),
        known_(known),
        list_(std::make_shared<RecipeList>(schedule.buffers.size())) {}

  const std::shared_ptr<RecipeList>& list() const { return list_; }

  // Null for a value that is not shared.
  const Recipe* of(std::size_t id) {
    const Var variable = schedule_.buffers[id].variable;
    if ((*list_)[id]) return (*list_)[id].get();
    if (const auto weight = weight_in(schedule_.buffers[id], weights_))
      record(id, {.weights = {weight}});
    if (variable.kind() == VarKind::constant) record(id, {.constant = variable.value()});
    return (*list_)[id].get();
  }

  // The operations before it have been added.
  void add(const Schedule::Operation& operation) {
    // Each recipe lists its weights, so a sum over very many would take quadratic memory.
    constexpr std::size_t most_weights = 256;
    const NodeData& node = Access::data(operation.node);
    Recipe recipe{.operation = {.op = node.op, .attrs = node.attrs, .payload = node.payload}};
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Recipe::Part& part = recipe.parts.emplace_back();
      if (!node.inputs[i].exists()) continue;
      const Recipe* const input = of(operation.inputs[i]);
      if (input == nullptr || recipe.weights.size() > most_weights ||
          input->weights.size() > most_weights)
        return;
      part = {input->number, node.inputs[i].shape(), node.inputs[i].dtype()};
      add_weights(recipe.weights, *input);
    }
    recipe.operation.outputs = node.outputs;
    for (; recipe.result < operation.outputs.size(); ++recipe.result)
      record(operation.outputs[recipe.result], recipe);
  }

 private:
  void record(std::size_t id, Recipe recipe) {
    static std::atomic<std::uint64_t> count = 0;
    const std::size_t hash = recipe.hash();
    for (auto [entry, end] = known_.equal_range(hash); entry != end; ++entry) {
      auto earlier = entry->second.lock();
      if (!earlier || !earlier->equals(recipe)) continue;
      (*list_)[id] = std::move(earlier);
      return;
    }
    recipe.number = ++count;
    (*list_)[id] = std::make_shared<const Recipe>(std::move(recipe));
    known_.emplace(hash, (*list_)[id]);
  }

  const Schedule& schedule_;
  const Weights& weights_;
  KnownRecipes& known_;
  std::shared_ptr<RecipeList> list_;
};

}  // namespace

std::uint64_t version_of(std::span<const std::shared_ptr<const Storage>> weights) {
  std::uint64_t version = 0;
  for (const auto& weight : weights) version += weight->version;
  return version;
}

Weights prologue_weights(const Schedule& schedule, const Weights& inputs) {
  Weights weights;
  for (const Schedule::Call& call : std::span(schedule.calls).first(schedule.prologue)) {
    for (const std::size_t id : call.inputs) {
      if (id == Schedule::none) continue;
      if (auto weight = weight_in(schedule.buffers[id], inputs))
        weights.push_back(std::move(weight));
    }
  }
  return weights;
}

std::shared_ptr<DerivedValues> DerivedValues::of(GraphData& graph) {
  static std::mutex creation;
  const std::scoped_lock lock(creation);
  if (!graph.planning.derived) graph.planning.derived = std::make_shared<DerivedValues>();
  return graph.planning.derived;
}

std::vector<std::shared_ptr<DerivedValue>> DerivedValues::find(const Schedule& schedule,
                                                               const Weights& inputs) {
  const std::scoped_lock lock(mutex_);
  if (recipes_.size() > 2 * swept_size_) {
    const auto is_gone = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(values_, is_gone);
    std::erase_if(recipes_, is_gone);
    swept_size_ = recipes_.size();
  }
  Recipes recipes(schedule, inputs, recipes_);
  std::vector<std::shared_ptr<DerivedValue>> found;
  for (const Schedule::Call& call : std::span(schedule.calls).first(schedule.prologue)) {
    if (call.kernel) recipes.add(*call.kernel);
    for (const Schedule::Operation& loop : call.loops) recipes.add(loop);
    std::shared_ptr<DerivedValue>& value = found.emplace_back();
    if (schedule.buffers[call.outputs[0]].place != Schedule::Buffer::Place::derived) continue;
    std::vector<std::uint64_t> key;
    std::vector<std::shared_ptr<const Storage>> weights;
    for (const std::size_t id : call.outputs) {
      if (const Recipe* const recipe = recipes.of(id)) {
        key.push_back(recipe->number);
        add_weights(weights, *recipe);
      }
    }
    const bool is_shared = key.size() == call.outputs.size();
    if (is_shared) value = values_[key].lock();
    if (value) continue;
    value = std::make_shared<DerivedValue>();
    for (const std::size_t id : call.outputs)
      value->results.push_back(allocate_aligned(schedule.buffers[id].bytes));
    value->weights = is_shared ? weights : prologue_weights(schedule, inputs);
    value->recipes = recipes.list();
    if (is_shared) values_[key] = value;
  }
  return found;
}

}  // namespace pullback::detail
