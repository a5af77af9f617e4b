#include "lowering/parts/outline.hpp"

#include <algorithm>
#include <set>

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/symbols.hpp"
#include "lowering/parts/cuts.hpp"
#include "lowering/parts/likeness.hpp"

namespace pullback {
namespace {

std::vector<std::size_t> ids_of(std::span<const Var> variables) {
  std::vector<std::size_t> ids;
  for (const Var each : variables) ids.push_back(Access::id(each));
  return ids;
}

// No rule looks at the elements of such a constant.
bool is_like_weight(Var constant) {
  constexpr std::int64_t few_elements = 16;
  return is_floating(constant.dtype()) && constant.value().size() > few_elements;
}

std::shared_ptr<const detail::Storage> weight_behind(Var input) {
  const detail::VarData& data = Access::data(input);
  return data.kind == VarKind::constant ? data.storage : data.weight;
}

// By variable.
std::vector<bool> replacing(const Graph& graph, std::span<const Replacement> replacements) {
  std::vector<bool> is_replacement(Access::data(graph).variables.size());
  for (const Replacement& each : replacements)
    is_replacement[Access::id(graph.outputs()[each.output])] = true;
  return is_replacement;
}

// A part, with its copies of shared nodes.
struct Piece {
  std::vector<Node> nodes;
  std::vector<Var> inputs = {}, outputs = {};
  // Equal for pieces that are alike, and numbered in their order.
  std::size_t pattern = 0;
  bool has_symbols = false;
};

class Pieces {
 public:
  Pieces(const Graph& graph, const std::vector<bool>& is_replacement)
      : graph_(graph), is_replacement_(is_replacement) {}

  // None if sharing nodes would multiply the graph.
  std::vector<Piece> along(const Cuts& cuts) {
    const GraphData& data = Access::data(graph_);
    is_passed_.assign(data.variables.size(), false);
    std::vector<Piece> pieces;
    for (const std::vector<Node>& nodes : cuts.parts) pieces.push_back({nodes});
    for (const Var output : graph_.outputs()) {
      is_passed_[Access::id(output)] = true;
      if (!output.producer() || cuts.part_of[Access::id(output.producer())] == Cuts::shared)
        pieces.back().outputs.push_back(output);
    }
    std::size_t total = 0;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      complete(pieces[i], cuts, i);
      total += pieces[i].nodes.size();
      if (total > 4 * data.nodes.size()) return {};
    }
    std::map<std::vector<std::size_t>, std::size_t> patterns;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      for (const Node& node : pieces[i].nodes) {
        if (cuts.part_of[Access::id(node)] != i) continue;
        std::ranges::copy_if(node.outputs(), std::back_inserter(pieces[i].outputs),
                             [&](Var each) { return bool(is_passed_[Access::id(each)]); });
      }
      pieces[i].pattern = patterns.try_emplace(spelling(pieces[i]), patterns.size()).first->second;
    }
    return pieces;
  }

 private:
  // Adds the shared nodes that it reads, and finds its inputs.
  void complete(Piece& piece, const Cuts& cuts, std::size_t index) {
    GraphData& data = Access::data(graph_);
    const auto for_each_read = [&](const Node& node, const auto& visit) {
      for (const Var input : node.inputs()) {
        if (input.exists()) visit(input);
      }
      for (const std::uint32_t anchor : Access::data(node).anchors)
        std::ranges::for_each(data.nodes[anchor].outputs, visit);
    };
    std::set<std::size_t> copied, taken;
    const auto share = [&](Var read) {
      const Node node = read.producer();
      if (node && cuts.part_of[Access::id(node)] == Cuts::shared &&
          copied.insert(Access::id(node)).second)
        piece.nodes.push_back(node);
    };
    std::ranges::for_each(piece.outputs, share);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
    for (std::size_t i = 0; i < piece.nodes.size(); ++i) for_each_read(Node(piece.nodes[i]), share);
    std::ranges::sort(piece.nodes, {}, [](const Node& node) { return Access::id(node); });

    const auto take = [&](Var read) {
      const Node node = read.producer();
      const bool is_own =
          node ? cuts.part_of[Access::id(node)] == index || copied.contains(Access::id(node))
               : read.kind() == VarKind::constant && !is_like_weight(read);
      if (is_own || !taken.insert(Access::id(read)).second) return;
      piece.inputs.push_back(read);
      is_passed_[Access::id(read)] = true;
      // The result that has a computed symbol as an extent tells its size.
      for (const std::string& name : symbols_of(read.type())) {
        if (const std::uint32_t source = data.symbols.at(name); source != detail::no_node) {
          for (const Var each : data.nodes[source].outputs) is_passed_[Access::id(each)] = true;
        }
        piece.has_symbols = true;
      }
    };
    for (const Node& node : piece.nodes) {
      for_each_read(node, take);
      piece.has_symbols = piece.has_symbols || !symbols_of(node).empty();
    }
    std::ranges::for_each(piece.outputs, take);
  }

  std::vector<std::size_t> spelling(const Piece& piece) {
    std::vector<std::size_t> word = {piece.inputs.size(), piece.nodes.size()};
    std::unordered_map<Var, std::size_t> places;
    const auto refer_to = [&](Var each) {
      const auto place = places.find(each);
      word.push_back(!each.exists()          ? SIZE_MAX
                     : place != places.end() ? 2 * place->second
                                             : 2 * likeness_.of_constant(each) + 1);
    };
    for (const Var input : piece.inputs) {
      places.emplace(input, places.size());
      word.push_back(2 * likeness_.of_type(input) + (weight_behind(input) ? 1 : 0));
    }
    for (const Node& node : piece.nodes) {
      word.insert(word.end(), {likeness_.of_operation(node), node.inputs().size(),
                               Access::data(node).differentiated || is_gradient_node(node)});
      std::ranges::for_each(node.inputs(), refer_to);
      for (const Var result : node.outputs()) {
        places.emplace(result, places.size());
        word.push_back(likeness_.of_type(result));
      }
    }
    for (const Var output : piece.outputs) {
      refer_to(output);
      word.push_back(is_replacement_[Access::id(output)] ? 1 : 0);
    }
    return word;
  }

  const Graph& graph_;
  // By variable.
  const std::vector<bool>& is_replacement_;
  std::vector<bool> is_passed_;
  Likeness likeness_;
};

// None if a new size would cost about as much as it does with the graph as one.
std::vector<Piece> pieces_of(const Graph& graph, std::span<const Replacement> replacements) {
  constexpr std::size_t nodes_per_pattern = 4;
  Cuts cuts = find_cuts(graph);
  const std::vector<bool> is_replacement = replacing(graph, replacements);
  Pieces cutter(graph, is_replacement);
  std::vector<Piece> pieces = cutter.along(cuts);
  if (pieces.empty()) return {};
  // A cut between parts that nothing repeats gains little.
  std::vector<std::size_t> uses(pieces.size());
  for (const Piece& piece : pieces) ++uses[piece.pattern];
  std::vector<bool> joins(pieces.size());
  for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
    joins[i] = uses[pieces[i].pattern] == 1 && uses[pieces[i - 1].pattern] == 1 &&
               pieces[i].has_symbols == pieces[i - 1].has_symbols;
  }
  cuts.merge(joins);
  pieces = cutter.along(cuts);
  std::size_t whole = 0, again = 0, patterns = 0;
  for (const Piece& piece : pieces) {
    whole += piece.nodes.size();
    if (piece.pattern < patterns) continue;
    ++patterns;
    if (piece.has_symbols) again += piece.nodes.size() + nodes_per_pattern;
  }
  return 3 * again <= 2 * whole ? pieces : std::vector<Piece>();
}

// If there are pieces, the graph becomes the one that they are of.
std::vector<Piece> cut(Graph& graph, std::span<const Replacement> replacements, RuleLog& log) {
  std::vector<std::string> lines = {"expand for any size"};
  RuleLog trial{nullptr, log.limit, log.count};
  if (log.trace) trial.trace = [&](std::string_view line) { lines.emplace_back(line); };
  Graph expanded = expand_for_cuts(graph, trial);
  std::vector<Piece> pieces = pieces_of(expanded, replacements);
  if (pieces.empty()) return {};
  if (log.trace) std::ranges::for_each(lines, log.trace);
  log.count = trial.count;
  graph = std::move(expanded);
  return pieces;
}

Graph graph_of(const Graph& whole, const Piece& piece) {
  Graph graph = empty_like(whole);
  GraphData& data = Access::data(graph);
  std::set<std::string> own;
  for (const Node& node : piece.nodes) {
    own.insert(Access::data(node).symbols.begin(), Access::data(node).symbols.end());
    for (const std::string& name : symbols_of(node)) {
      if (!own.contains(name)) add_symbol(data, name);
    }
  }
  GraphCopier copier(whole, graph, {.keep_names = false});
  for (const Var input : piece.inputs) {
    for (const std::string& name : symbols_of(input.type())) add_symbol(data, name);
    copier.map(
        input,
        add_variable(data,
                     {.kind = VarKind::input, .type = input.type(), .weight = weight_behind(input)},
                     "input"));
  }
  graph.set_outputs(copier.copy(piece.outputs));
  return graph;
}

std::vector<Outline::Finding> findings_of(const Graph& graph, std::span<const Var> outputs) {
  std::vector<Outline::Finding> findings;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Shape& shape = outputs[i].shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].is_symbol() && is_computed(graph, shape[axis]))
        findings.push_back({to_string(shape[axis]), i, axis});
    }
  }
  return findings;
}

}  // namespace

Weights weights_of(const Graph& graph) {
  Weights weights;
  for (const Var input : graph.inputs()) weights.push_back(weight_behind(input));
  return weights;
}

Outline::Outline(Graph model, std::vector<Replacement> next_values, RuleLog* log)
    : graph(std::move(model)), replacements(std::move(next_values)) {
  std::vector<Piece> pieces = log ? cut(graph, replacements, *log) : std::vector<Piece>();
  inputs = ids_of(graph.inputs());
  outputs = ids_of(graph.outputs());
  const std::vector<bool> is_replacement = replacing(graph, replacements);
  const auto add_pattern = [&](Graph pattern, const Part& first) {
    std::vector<std::string> symbols = given_symbols(pattern);
    std::vector<bool> replaces;
    for (const std::size_t id : first.outputs) replaces.push_back(is_replacement[id]);
    patterns.push_back({std::move(pattern), std::move(symbols), std::move(replaces)});
  };
  std::set<std::size_t> listed;
  for (Piece& piece : pieces) {
    Part part{piece.pattern, 0, ids_of(piece.inputs), ids_of(piece.outputs),
              findings_of(graph, piece.outputs)};
    if (piece.pattern == patterns.size()) add_pattern(graph_of(graph, piece), part);
    Pattern& pattern = patterns[piece.pattern];
    part.use = pattern.parts.size();
    part.nodes = std::move(piece.nodes);
    pattern.parts.push_back(parts.size());
    parts.push_back(std::move(part));
    Weights& weights = pattern.weights.emplace_back();
    for (const Var input : piece.inputs) {
      weights.push_back(weight_behind(input));
      if (input.kind() == VarKind::constant && listed.insert(Access::id(input)).second)
        constants.push_back(input);
    }
  }
  if (!parts.empty()) return;
  add_pattern(Access::unowned(Access::data(graph)),
              parts.emplace_back(Part{.inputs = inputs, .outputs = outputs}));
  patterns[0].parts = {0};
  patterns[0].weights = {weights_of(graph)};
}

std::string Outline::label_in(const Part& part, const std::string& in_pattern) const {
  const std::vector<Node>& first = parts[patterns[part.pattern].parts[0]].nodes;
  for (std::size_t i = 0; part.use > 0 && i < first.size(); ++i) {
    if (label(first[i]) == in_pattern) return label(part.nodes[i]);
  }
  return in_pattern;
}

}  // namespace pullback
