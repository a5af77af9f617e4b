// All that can be planned before the sizes of symbols are known: a graph as a list of parts, each
// of which follows a pattern. A set of sizes then costs one plan for each pattern that has a symbol
// with a new size, however many layers repeat it.
#pragma once

#include "graph/data.hpp"
#include "lowering/schedule.hpp"
#include "passes/rewrite.hpp"

namespace pullback {

/// For each input of a graph, the stored value that it reads and the plan leaves alone, or null.
using Weights = std::vector<std::shared_ptr<const detail::Storage>>;

Weights weights_of(const Graph& graph);

/// What passes between parts are values, which are known by the ids of the graph's variables.
struct Outline {
  struct Pattern {
    Graph graph;
    /// Those that it takes from the inputs, or from the parts before it.
    std::vector<std::string> symbols;
    /// By output: whether it is the next value of a stored variable.
    std::vector<bool> replaces;
    /// Those that follow it, and their weights.
    std::vector<std::size_t> parts = {};
    std::vector<Weights> weights = {};
  };
  /// A symbol whose size a part computes, as the extent of one of its outputs.
  struct Finding {
    std::string symbol;
    std::size_t output, axis;
  };
  struct Part {
    /// It is that pattern's `parts[use]`.
    std::size_t pattern = 0, use = 0;
    std::vector<std::size_t> inputs = {}, outputs = {};
    std::vector<Finding> findings = {};
    std::vector<Node> nodes = {};
  };

  /// All leaves of `model` are inputs or constants. A simplified one, which comes with the log of
  /// that, is cut if that saves much. Any other is one part.
  Outline(Graph model, std::vector<Replacement> next_values, RuleLog* log = nullptr);

  /// What a part calls the node that has this label in its pattern.
  std::string label_in(const Part& part, const std::string& in_pattern) const;

  Graph graph;
  std::vector<Replacement> replacements;
  std::vector<std::size_t> inputs, outputs;
  /// Constants that patterns take as weights, so that parts may differ in them.
  std::vector<Var> constants;
  std::vector<Pattern> patterns;
  /// In the order in which they run.
  std::vector<Part> parts;
};

}  // namespace pullback
