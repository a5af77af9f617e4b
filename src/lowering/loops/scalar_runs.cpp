#include "lowering/loops/scalar_runs.hpp"

#include <algorithm>
#include <utility>

#include "graph/data.hpp"
#include "lowering/loops/handling.hpp"
#include "passes/legalize.hpp"

namespace pullback {
namespace {

// A shorter run gains less than a microsecond, and says more about itself as single calls.
constexpr std::size_t shortest_run = 32;

// It cannot fail, and a fused pass would have nothing to fill its vectors with.
bool is_scalar_work(const Node& node) {
  constexpr std::int64_t most_elements = 8;
  const Var result = node.output();
  if (!is_concrete(result.shape()) || element_count(result.shape()).value() > most_elements ||
      Access::data(result).is_invariant() || !is_determined(node))
    return false;
  switch (handling_of(node)) {
    case Handling::view:
    case Handling::elementwise:
    case Handling::reduction:
    case Handling::product: return true;
    case Handling::rearrangement:
    case Handling::lookup:
      return std::ranges::count(node.op().inputs, Role::index, &InputSpec::role) == 0;
    default: return false;
  }
}

}  // namespace

std::vector<ScalarRun> find_scalar_runs(std::span<const Node> live) {
  std::vector<ScalarRun> runs;
  if (live.size() < shortest_run) return runs;
  std::vector<Node> open;
  std::vector<bool> is_open(Access::data(live[0].graph()).variables.size());
  const auto close = [&](std::size_t before) {
    for (const Node& node : open) is_open[Access::id(node.output())] = false;
    const auto computes = [](const Node& node) { return !node.op().traits.view; };
    if (std::cmp_greater_equal(std::ranges::count_if(open, computes), shortest_run))
      runs.push_back({open, before});
    open.clear();
  };
  const auto waits = [&](Var input) { return input.exists() && is_open[Access::id(input)]; };
  for (const Node& node : live) {
    if (is_scalar_work(node)) {
      open.push_back(node);
      is_open[Access::id(node.output())] = true;
    } else if (std::ranges::any_of(node.inputs(), waits)) {
      close(Access::id(node));
    }
  }
  close(Access::id(live.back()) + 1);
  return runs;
}

}  // namespace pullback
