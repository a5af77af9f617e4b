#include "train/checkpoint/stored.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "graph/copy.hpp"
#include "graph/liveness.hpp"

namespace pullback {

std::vector<Var> needed_by(const std::vector<Var>& roots, VarKind kind) {
  const Graph& graph = roots.front().graph();
  std::vector<Var> computed = roots;
  for (const Var state : updated_state(graph, roots)) computed.push_back(graph.update(state));
  const std::vector<bool> live = live_variables(graph, computed);
  std::vector<Var> needed = graph.variables(kind);
  std::erase_if(needed, [&](Var variable) { return !live[Access::id(variable)]; });
  return needed;
}

std::vector<Var> changing_variables(const Graph& graph) {
  std::vector<Var> variables = graph.parameters();
  for (const Var state : graph.variables(VarKind::state)) variables.push_back(state);
  return variables;
}

Graph sharing_values(const Graph& graph) {
  Graph copy = empty_like(graph);
  GraphCopier(graph, copy, {.share_storage = true}).copy_model(graph.variables());
  return copy;
}

NamedTensors values_of(std::span<const Var> variables) {
  NamedTensors values;
  for (const Var variable : variables) values.emplace(variable.name(), variable.value());
  return values;
}

void set_values(Graph& graph, const NamedTensors& values) {
  for (const auto& [name, value] : values) graph.set_value(graph[name], value);
}

Tensor& edit_value(Var variable) {
  detail::Storage& storage = *Access::data(variable).storage;
  ++storage.version;
  return storage.value;
}

Rollback::Rollback(std::span<const Var> variables) {
  for (const Var variable : variables) values_.emplace_back(variable, variable.value());
}

Rollback::~Rollback() {
  for (auto& [variable, value] : values_) edit_value(variable) = std::move(value);
}

std::optional<std::int64_t> first_non_finite(const Tensor& values) {
  if (!is_floating(values.dtype())) return std::nullopt;
  const std::int64_t position =
      dispatch_among<float, double, Float16, BFloat16>(values.dtype(), [&]<class T>() {
        const std::span<const T> all = values.values<T>();
        const auto is_finite = [](T value) { return std::isfinite(convert<double>(value)); };
        return std::ranges::find_if_not(all, is_finite) - all.begin();
      });
  return position < values.size() ? std::optional(position) : std::nullopt;
}

}  // namespace pullback
