// Random valid graphs, and the check of an optimised plan against a plain one in float64.
#pragma once

#include <functional>

#include "pullback/pullback.hpp"

namespace pullback::testing {

/// A float32 graph with outputs, and a value for each of its inputs.
struct RandomGraph {
  Graph graph;
  NamedTensors feeds;
  std::uint64_t seed;
};

RandomGraph generate_graph(std::uint64_t seed);

/// Nothing if outputs and gradients are right: optimised, in forward mode, under vmap, on several
/// threads, and after saving and loading. Otherwise the kind of fault, a colon and the details.
std::string find_fault(const RandomGraph& sample);

using FaultFinder = std::function<std::string(const RandomGraph&)>;

/// A part of the graph that has a fault of the same kind, and from which no node can be cut.
RandomGraph shrink(RandomGraph sample, const FaultFinder& fault_of);

/// The feeds of those names that are inputs of the graph, in the inputs' dtypes.
Feeds feeds_for(const Graph& graph, const NamedTensors& tensors);

}  // namespace pullback::testing
