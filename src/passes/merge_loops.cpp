#include "passes/merge_loops.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/origin.hpp"
#include "graph/structural_hash.hpp"

namespace pullback {
namespace {

// How a loop or a branch feeds its bodies.
struct BodyFeeds {
  explicit BodyFeeds(const Node& of) : node(of) {
    if (node.is(op::scan)) {
      carried = static_cast<std::size_t>(node.integer("carries"));
      sliced = carried + static_cast<std::size_t>(node.integer("sequences"));
    } else if (node.is(op::while_loop)) {
      carried = sliced = node.outputs().size();
    }
    for (const Attr& attr : Access::data(node).attrs) {
      const auto* body = std::get_if<Subgraph>(&attr.value());
      if (body == nullptr) continue;
      std::size_t position = node.is(op::cond) ? 1 : 0;
      for (const Var input : (*body)->inputs()) positions[input] = position++;
    }
  }

  Var result(std::string_view body, std::size_t i) const {
    return node.subgraph(body)->outputs()[i];
  }
  // Carried, sliced or shared.
  int role(std::size_t input) const { return input < carried ? 0 : input < sliced ? 1 : 2; }

  Node node;
  std::size_t carried = 0, sliced = 0;
  // For each input of a body, the node's input that feeds it.
  std::unordered_map<Var, std::size_t> positions;
};

// Proves results of two nodes equal, by induction over the trips: carried variables are equal if
// they start so, and a trip keeps them so.
class LoopComparison {
 public:
  LoopComparison(const BodyFeeds& a, const BodyFeeds& b) : a_(a), b_(b) {}

  bool have_same_result(std::size_t i, std::size_t j) {
    if (a_.node.is(op::cond)) {
      for (const char* branch : {"then_branch", "else_branch"})
        pending_.emplace_back(a_.result(branch, i), b_.result(branch, j));
    } else {
      if ((i < a_.carried) != (j < b_.carried)) return false;
      if (a_.node.is(op::while_loop))
        pending_.emplace_back(a_.result("condition", 0), b_.result("condition", 0));
      if (i < a_.carried) pending_.emplace_back(a_.node.input(i), b_.node.input(j));
      pending_.emplace_back(a_.result("body", i), b_.result("body", j));
    }
    while (!pending_.empty()) {
      const auto [x, y] = pending_.back();
      pending_.pop_back();
      if (!may_be_equal(x, y)) return false;
    }
    return true;
  }

 private:
  static Var behind_copies(Var x) {
    while (x.producer().is(op::identity)) x = x.producer().input();
    return x;
  }

  // Leaves what remains to be shown in `pending_`.
  bool may_be_equal(Var x, Var y) {
    if (!x.exists() || !y.exists()) return x == y;
    x = behind_copies(x);
    y = behind_copies(y);
    const bool is_outer = &Access::data(x.graph()) == &Access::data(a_.node.graph());
    if (is_outer && x == y) return true;
    std::vector<Var>& partners = assumed_[x];
    if (std::ranges::count(partners, y) > 0) return true;
    partners.push_back(y);
    if (x.kind() != y.kind() || x.dtype() != y.dtype() || x.shape() != y.shape()) return false;
    if (is_fixed(x) && is_fixed(y)) return x.value() == y.value();
    if (!x.producer()) return !is_outer && may_be_equal_arguments(x, y);
    const Node first = x.producer();
    const Node second = y.producer();
    if ((is_outer && !first.inputs().empty()) || first.inputs().size() != second.inputs().size() ||
        !same_operation(Access::data(first), Access::data(second)) ||
        Access::id(x) - Access::id(first.output()) != Access::id(y) - Access::id(second.output()))
      return false;
    for (std::size_t i = 0; i < first.inputs().size(); ++i)
      pending_.emplace_back(first.input(i), second.input(i));
    return true;
  }

  bool may_be_equal_arguments(Var x, Var y) {
    if (x.kind() != VarKind::input) return false;
    const std::size_t i = a_.positions.at(x);
    const std::size_t j = b_.positions.at(y);
    pending_.emplace_back(a_.node.input(i), b_.node.input(j));
    if (a_.role(i) != b_.role(j)) return false;
    if (i < a_.carried) pending_.emplace_back(a_.result("body", i), b_.result("body", j));
    return true;
  }

  const BodyFeeds &a_, &b_;
  std::vector<std::pair<Var, Var>> pending_;
  std::unordered_map<Var, std::vector<Var>> assumed_;
};

bool take_same_course(const BodyFeeds& a, const BodyFeeds& b) {
  if (&a.node.op() != &b.node.op()) return false;
  for (const AttrSpec& spec : a.node.op().attrs) {
    if (spec.type == AttrType::graph || spec.name == "carries" || spec.name == "sequences")
      continue;
    if (a.node.attr(spec.name) != b.node.attr(spec.name)) return false;
  }
  return !a.node.is(op::scan) || a.node.has("length") ||
         a.node.input(a.carried).dim(0) == b.node.input(b.carried).dim(0);
}

// Each result of `original` that is used, with its equal among those of `twin`. Nothing if one of
// them has none.
std::vector<std::pair<Var, Var>> stand_ins(const BodyFeeds& original, const BodyFeeds& twin,
                                           const std::vector<int>& uses) {
  if (!take_same_course(original, twin)) return {};
  std::vector<std::pair<Var, Var>> pairs;
  const std::size_t count = twin.node.outputs().size();
  for (std::size_t i = 0; i < original.node.outputs().size(); ++i) {
    if (uses[Access::id(original.node.output(i))] == 0) continue;
    std::size_t j = 0;
    while (j < count && !LoopComparison(original, twin).have_same_result(i, j)) ++j;
    if (j == count) return {};
    pairs.emplace_back(original.node.output(i), twin.node.output(j));
  }
  return pairs;
}

}  // namespace

std::optional<Graph> with_merged_loops(const Graph& model, const CopyOptions& options) {
  std::vector<Node> nodes = model.nodes();
  std::erase_if(nodes, [](const Node& node) {
    return !is_one_of(node, {op::cond, op::scan, op::while_loop}) || node.inputs().empty();
  });
  if (nodes.size() < 2 || std::ranges::none_of(nodes, is_gradient_node)) return {};

  // A twin comes later and has the same first input. The last has the most tangents.
  const std::vector<int> uses = count_uses(model, model.outputs());
  const auto is_used = [&](Var output) { return uses[Access::id(output)] > 0; };
  std::unordered_map<Var, std::vector<BodyFeeds>> twins;
  std::map<std::uint32_t, std::vector<std::pair<Var, Var>>> by_twin;
  for (const Node& node : std::views::reverse(nodes)) {
    if (std::ranges::none_of(node.outputs(), is_used)) continue;
    BodyFeeds feeds(node);
    std::vector<std::pair<Var, Var>> pairs;
    for (const BodyFeeds& twin : twins[node.input()]) {
      if (pairs = stand_ins(feeds, twin, uses); pairs.empty()) continue;
      std::ranges::copy(pairs, std::back_inserter(by_twin[Access::id(twin.node)]));
      break;
    }
    if (pairs.empty() && is_gradient_node(node)) twins[node.input()].push_back(std::move(feeds));
  }
  if (by_twin.empty()) return {};

  // An original that its twin reads has been copied by the time that the twin is, and stays.
  Graph merged = empty_like(model);
  GraphCopier copier(model, merged, options);
  copier.copy(model.inputs());
  for (const auto& [twin, pairs] : by_twin) {
    copier.copy(pairs.front().second.producer().outputs());
    for (const auto& [result, equal] : pairs) {
      if (!copier[result].exists()) copier.map(result, copier[equal]);
    }
  }
  copier.copy_model({});
  return merged;
}

}  // namespace pullback
