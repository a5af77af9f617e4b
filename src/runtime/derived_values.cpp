#include "runtime/derived_values.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/memory.hpp"
#include "graph/format.hpp"

namespace pullback::detail {
namespace {

// A value, spelled out as an expression of weights and constants. One that would be long has no
// recipe, and is not shared.
struct Recipe {
  static constexpr std::size_t longest_text = 1 << 16;
  std::string text;
  std::vector<std::shared_ptr<const Storage>> weights;

  bool append(const std::optional<Recipe>& part) {
    if (!part || text.size() + part->text.size() > longest_text) return false;
    text += part->text;
    weights.insert(weights.end(), part->weights.begin(), part->weights.end());
    return true;
  }
};

class Recipes {
 public:
  explicit Recipes(const Schedule& schedule) : schedule_(schedule) {}

  // The recipe of all of a call's outputs. The calls before it have been added.
  std::optional<Recipe> add(const Schedule::Call& call) {
    if (call.kernel) add(*call.kernel);
    for (const Schedule::Operation& loop : call.loops) add(loop);
    Recipe all;
    for (const std::size_t id : call.outputs) {
      if (!all.append(of(id))) return {};
    }
    return all;
  }

 private:
  std::optional<Recipe> of(std::size_t id) const {
    const Var variable = schedule_.buffers[id].variable;
    if (const auto& weight = Access::data(variable).weight)
      return Recipe{fmt::format("@{}", fmt::ptr(weight.get())), {weight}};
    if (variable.kind() != VarKind::constant) {
      const auto known = results_.find(id);
      return known == results_.end() ? std::nullopt : std::optional(known->second);
    }
    const Tensor& value = variable.value();
    if (value.byte_size() > Recipe::longest_text) return {};
    return Recipe{fmt::format("#{}:", value.byte_size())
                      .append(static_cast<const char*>(value.data()), value.byte_size())};
  }

  void add(const Schedule::Operation& operation) {
    const Node& node = operation.node;
    Recipe recipe{fmt::format("{}(", fmt::ptr(&node.op()))};
    for (const Attr& attr : Access::data(node).attrs) {
      if (std::holds_alternative<Subgraph>(attr.value())) return;
      const std::string text = to_string(attr);
      recipe.text += fmt::format("{}:{}", text.size(), text);
    }
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      recipe.text += node.input(i).exists() ? "," + to_string(node.input(i).type()) : ",";
      if (node.input(i).exists() && !recipe.append(of(operation.inputs[i]))) return;
    }
    for (std::size_t i = 0; i < operation.outputs.size(); ++i) {
      (results_[operation.outputs[i]] = recipe).text += fmt::format("){}{}", i, node.output(i));
    }
  }

  const Schedule& schedule_;
  std::unordered_map<std::size_t, Recipe> results_;
};

}  // namespace

std::uint64_t version_of(std::span<const std::shared_ptr<const Storage>> weights) {
  std::uint64_t version = 0;
  for (const auto& weight : weights) version += weight->version;
  return version;
}

std::vector<std::shared_ptr<const Storage>> prologue_weights(const Schedule& schedule) {
  std::vector<std::shared_ptr<const Storage>> weights;
  for (const Schedule::Call& call : std::span(schedule.calls).first(schedule.prologue)) {
    for (const std::size_t id : call.inputs) {
      if (id == Schedule::none) continue;
      if (const auto& weight = Access::data(schedule.buffers[id].variable).weight)
        weights.push_back(weight);
    }
  }
  return weights;
}

std::shared_ptr<DerivedValues> DerivedValues::of(GraphData& graph) {
  static std::mutex creation;
  const std::scoped_lock lock(creation);
  if (!graph.derived) graph.derived = std::make_shared<DerivedValues>();
  return graph.derived;
}

std::vector<std::shared_ptr<DerivedValue>> DerivedValues::find(const Schedule& schedule) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
  Recipes recipes(schedule);
  std::vector<std::shared_ptr<DerivedValue>> found;
  for (const Schedule::Call& call : std::span(schedule.calls).first(schedule.prologue)) {
    const std::optional<Recipe> recipe = recipes.add(call);
    std::shared_ptr<DerivedValue>& value = found.emplace_back();
    if (schedule.buffers[call.outputs[0]].place != Schedule::Buffer::Place::derived) continue;
    if (recipe) value = values_[recipe->text].lock();
    if (value) continue;
    value = std::make_shared<DerivedValue>();
    for (const std::size_t id : call.outputs)
      value->results.push_back(allocate_aligned(schedule.buffers[id].bytes));
    value->weights = recipe ? recipe->weights : prologue_weights(schedule);
    if (recipe) values_[recipe->text] = value;
  }
  return found;
}

}  // namespace pullback::detail
