// The nodes after an If whose branches differ in rank, as PyTorch writes it for `squeeze(1)`.
#include <algorithm>

#include "io/onnx/import/control/bodies.hpp"
#include "io/onnx/import/control/branches.hpp"
#include "io/onnx/import/trial.hpp"

// NOLINTBEGIN(misc-no-recursion): forks are counted.
namespace pullback::onnx {

// If the ranks agree again by the scope's outputs, each branch gets its own copy of the nodes. If
// not, the model is for the branch that suits those nodes and the outputs' declarations.
void Scope::fork(std::span<const NodeProto* const> nodes, std::span<const ValueInfo> outputs) {
  const NodeProto& node = *nodes[0];
  const auto after = [&](bool holds, bool alone, bool checks_ranks) {
    Scope rest = *this;
    rest.checks_ranks_ = checks_ranks;
    with_context([&] { return fmt::format("If {}", node_label(node)); },
                 [&] {
                   Call call(rest, node);
                   rest.define_outputs(
                       node, alone ? only_branch(call, holds) : add_body(call, branch_name(holds)));
                 });
    rest.add_in_order(nodes.subspan(1), outputs);
    return rest.values_;
  };
  std::set<std::string> open;
  for (const ValueInfo& output : outputs) {
    const auto gives = [&](const NodeProto* each) {
      return std::ranges::count(each->outputs, output.name) > 0;
    };
    if (std::ranges::any_of(nodes, gives)) open.insert(output.name);
  }
  const auto both = [&] {
    const Values results = branch((*this)[node.inputs[0]], [&] {
      const Override folding(Access::data(import_.graph).building.interceptor, import_.folding());
      const Override deeper(import_.depth, import_.depth + 1);
      std::array<Values, 2> sides;
      // A rank that does not suit the nodes is mostly that of the else branch.
      for (const bool holds : {false, true}) {
        const auto values = after(holds, false, true);
        for (const std::string& name : open) sides.at(holds ? 0 : 1).push_back(values.at(name));
      }
      return sides;
    });
    define_outputs({.outputs = {open.begin(), open.end()}}, results);
    return true;
  };
  const auto alone = [&](bool holds) {
    return [&, holds] {
      values_ = after(holds, true, true);
      return true;
    };
  };
  constexpr int deepest_fork = 6;
  const bool may_nest = Access::data(import_.graph).building.open_traces < deepest_fork;
  ++import_.forks;
  if (!(may_nest && Trial::passes(import_, both)) && !Trial::passes(import_, alone(true)) &&
      !Trial::passes(import_, alone(false)))
    values_ = after(true, true, checks_ranks_);
}

}  // namespace pullback::onnx
// NOLINTEND(misc-no-recursion)
