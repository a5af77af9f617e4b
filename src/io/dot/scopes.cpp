#include "io/dot/scopes.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_set>

#include "graph/build.hpp"

namespace pullback::dot {
namespace {

constexpr std::string_view digits = "0123456789";

// The rest of a deeper name stays in its leaf, which bounds the recursion over scopes.
constexpr std::size_t deepest_scope = 12;

ScopedName split_name(std::string_view name, char separator) {
  Path scope;
  for (std::size_t end = name.find(separator);
       end != std::string_view::npos && scope.size() < deepest_scope; end = name.find(separator)) {
    if (end > 0) scope.emplace_back(name.substr(0, end));
    name.remove_prefix(end + 1);
  }
  return {std::move(scope), std::string(name)};
}

Path common_scope(const Path& a, const Path& b) {
  return {a.begin(), std::ranges::mismatch(a, b).in1};
}

std::size_t index_of(const Node& node) { return Access::id(node); }

// The variable that `gradient of "y"` names, if the graph still has it.
Var differentiated_variable(const Node& node) {
  return node.graph().find(Access::data(node).origin.name);
}

class Placement {
 public:
  explicit Placement(const Graph& graph) : nodes_(graph.nodes()), names_(nodes_.size()) {
    for (const Node& node : nodes_) {
      if (!is_gradient_node(node)) place_by_names(node);
    }
    place_by_neighbours();
    for (const Node& node : nodes_) {
      if (is_gradient_node(node)) place_gradient(node);
    }
  }

  std::vector<ScopedName> names() && { return std::move(names_); }

 private:
  // Exporters often leave results unscoped, but not the parameters that a node is first to read.
  void place_by_names(const Node& node) {
    ScopedName& name = names_[index_of(node)] = split_name(node.output().name(), '/');
    if (has_generated_name(node.output())) name.leaf.clear();
    for (const Var input : node.inputs()) {
      if (!input.exists() || input.kind() != VarKind::parameter || !read_.insert(input).second)
        continue;
      if (name.scope.empty()) name.scope = split_stored_name(input.name()).scope;
    }
  }

  void place_gradient(const Node& node) {
    const Var variable = differentiated_variable(node);
    if (!variable.exists() || !variable.producer()) return;
    const auto& [scope, leaf] = names_[index_of(variable.producer())];
    ScopedName name = {scope, leaf.empty() ? "" : "for " + leaf};
    if (!scope.empty() && derivative_order(node) > derivative_order(variable.producer())) {
      name.scope.front().insert(0, gradient_label);
    }
    names_[index_of(node)] = std::move(name);
  }

  // An unscoped node joins the scopes that hold both the last scoped node that leads to it and the
  // first that it leads to. One that no input leads to, such as a weight's transpose, joins the
  // first node that reads it.
  void place_by_neighbours() {
    const auto is_scoped = [&](std::size_t i) { return !names_[i].scope.empty(); };
    std::vector<std::optional<std::size_t>> before(nodes_.size()), after(nodes_.size()),
        reader(nodes_.size());
    std::vector<bool> is_fed(nodes_.size());
    for (const Node& node : nodes_) {
      const std::size_t i = index_of(node);
      for (const Var input : node.inputs()) {
        const Node source = input.exists() ? input.producer() : Node();
        if (source ? is_fed[index_of(source)] : input.exists() && input.kind() == VarKind::input)
          is_fed[i] = true;
        if (source) before[i] = std::max(before[i], before[index_of(source)]);
      }
      if (is_scoped(i)) before[i] = i;
    }
    for (const Node& node : std::views::reverse(nodes_)) {
      const std::size_t i = index_of(node);
      if (is_scoped(i)) {
        after[i] = i;
      } else if (!is_fed[i] && reader[i]) {
        names_[i].scope = names_[*reader[i]].scope;
      } else if (before[i] && after[i]) {
        names_[i].scope = common_scope(names_[*before[i]].scope, names_[*after[i]].scope);
      }
      for (const Var input : node.inputs()) {
        if (!input.exists() || !input.producer()) continue;
        const std::size_t source = index_of(input.producer());
        reader[source] = i;
        if (!after[source] || (after[i] && after[i] < after[source])) after[source] = after[i];
      }
    }
  }

  std::vector<Node> nodes_;
  std::vector<ScopedName> names_;
  std::unordered_set<Var> read_;
};

}  // namespace

ScopedName split_stored_name(const std::string& name) {
  if (name.find('/') != std::string::npos) return split_name(name, '/');
  ScopedName split = split_name(name, '.');
  for (std::size_t i = 1; i < split.scope.size(); ++i) {
    if (split.scope[i].find_first_not_of(digits) == std::string::npos)
      split.scope[i].insert(0, split.scope[i - 1] + ".");
  }
  return split;
}

// Files do not say, so this goes by the usual forms: "mul_17", "Conv_output_0", "getitem_3".
bool has_generated_name(Var variable) {
  const std::string leaf = split_name(variable.name(), '/').leaf;
  if (has_default_name(variable)) return true;
  const std::size_t end = leaf.find_last_not_of(digits) + 1;
  const bool is_numbered = end > 0 && end < leaf.size() && leaf[end - 1] == '_';
  const std::string stem = is_numbered ? leaf.substr(0, end - 1) : leaf;
  return (variable.producer() && variable.producer().is(stem)) || stem == "getitem" ||
         (is_numbered && (stem == "val" || stem.ends_with("_output")));
}

int derivative_order(const Node& node) { return Access::data(node).origin.order; }

std::vector<ScopedName> place_nodes(const Graph& graph) { return Placement(graph).names(); }

}  // namespace pullback::dot
