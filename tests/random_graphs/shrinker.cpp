#include <ranges>

#include "random_graphs/random_graph.hpp"

namespace pullback::testing {
namespace {

// The graph up to `outputs`, with `cut` fed the value that it had.
std::optional<RandomGraph> part_of(const RandomGraph& sample, const Vars& outputs, Var cut) {
  try {
    Vars inputs = sample.graph.inputs();
    NamedTensors feeds = sample.feeds;
    if (cut.exists()) {
      const Graph copy = sample.graph.clone();
      feeds[cut.name()] =
          Interpreter(copy, {.optimize = false}).run(copy[cut.name()], feeds_for(copy, feeds));
      inputs.push_back(cut);
    }
    return RandomGraph{subgraph(sample.graph, inputs, outputs), feeds, sample.seed};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

RandomGraph shrink(RandomGraph sample, const FaultFinder& fault_of) {
  const auto kind_of = [&](const RandomGraph& each) {
    const std::string fault = fault_of(each);
    return fault.substr(0, fault.find(':'));
  };
  const std::string kind = kind_of(sample);
  const auto take_if_faulty = [&](const Vars& outputs, Var cut) {
    std::optional<RandomGraph> part = part_of(sample, outputs, cut);
    if (!part || kind_of(*part) != kind) return false;
    sample = std::move(*part);
    return true;
  };
  const auto results = [&] {
    Vars floats = sample.graph.variables(VarKind::result);
    std::erase_if(floats, [](Var each) { return each.dtype() != float32; });
    return floats;
  };
  // The earliest result that shows the fault alone, and then the latest cuts that keep it.
  for (const Var result : results()) {
    if (take_if_faulty({result}, {})) break;
  }
  for (bool shrank = true; shrank;) {
    const Vars candidates = results();
    shrank = std::ranges::any_of(std::views::reverse(candidates), [&](Var cut) {
      return take_if_faulty(sample.graph.outputs(), cut);
    });
  }
  return sample;
}

}  // namespace pullback::testing
