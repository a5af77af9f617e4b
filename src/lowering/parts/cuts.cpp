// Going backwards, a node joins the first part that reads it, as it would join a fused pass. It
// starts a part if its result is stored anyway, or if it depends on other symbols than that part.
#include "lowering/parts/cuts.hpp"

#include <algorithm>
#include <ranges>

#include "graph/build.hpp"
#include "graph/frozen.hpp"
#include "graph/op_names.hpp"
#include "graph/registry.hpp"
#include "graph/symbols.hpp"
#include "ops/attention/shared/attention_primitive.hpp"
#include "passes/legalize.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback {
namespace {

// What a reader can read where it lies.
enum class Sight : std::uint8_t { dense, rows, strides };

Sight sight_of(const Node& node) {
  if (node.is(op::attend) || node.is(op::attend_backward)) return Sight::strides;
  return node.op().traits.elementwise ? Sight::rows : Sight::dense;
}

// What the readers of a move must have for it to cost nothing. None for another node.
std::optional<Sight> sight_through(const Node& node) {
  if (!Access::data(node).symbols.empty()) return {};
  if (node.op().traits.view) return Sight::dense;
  if (node.is(op::permute) || ops::is_dropout_of_ones(node)) return Sight::strides;
  if (node.is(op::slice) || node.is(op::broadcast_to)) return Sight::rows;
  return {};
}

// Lowering changes the layout of what passes between such nodes, or joins one with its gradient.
bool is_lowered_with_others(const Node& node) {
  constexpr std::string_view recurrent[] = {op::rnn,          op::gru,          op::lstm,
                                            op::rnn_backward, op::gru_backward, op::lstm_backward};
  return std::ranges::count(recurrent, node.op().name) > 0 ||
         std::ranges::any_of(node.op().attrs, [](const AttrSpec& spec) {
           return spec.name == "layout" || spec.type == AttrType::graph;
         });
}

// A gradient repeats the expansions of the ops before it, and the copies must merge before a cut
// parts them. Products and attention also show only then.
bool is_expanded_early(const Node& node) {
  const OpDef& op = node.op();
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    if (node.input(i).exists() && input_spec(op, i).role == Role::setting &&
        !is_fixed(node.input(i)))
      return false;
  }
  return !op.kernel && !op.loop && !op.traits.view && !op.lower && !is_users(op) &&
         Access::data(node).symbols.empty() && sight_of(node) != Sight::strides &&
         !node.is(op::integer_matmul) &&
         (node.is(op::recompute) || !is_lowered_with_others(node)) &&
         !ops::is_dropout_of_ones(node);
}

Results expand_early(const Rewrite& node) {
  if (!is_expanded_early(node)) return {};
  const Results widened = widen_if_half(node);
  return widened.empty() ? expand_without_kernel(node) : widened;
}

bool is_known_when_planning(const Node& node) {
  return Access::data(node).symbols.empty() && std::ranges::all_of(node.outputs(), [](Var each) {
           return Access::data(each).is_invariant() && is_concrete(each.shape());
         });
}

// The readers of a node's results.
struct Readership {
  static constexpr std::size_t many = 4;
  // The earliest of their parts, which are numbered backwards.
  std::vector<std::size_t> parts;
  Sight sight = Sight::strides;
  bool has_product = false;

  void add(const Readership& more) {
    parts.insert(parts.end(), more.parts.begin(), more.parts.end());
    std::ranges::sort(parts, std::greater());
    parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
    if (parts.size() > many) parts.resize(many);
    sight = std::min(sight, more.sight);
    has_product |= more.has_product;
  }
};

class Cutter {
 public:
  explicit Cutter(const Graph& graph)
      : graph_(Access::data(graph)),
        readers_(graph_.nodes.size()),
        is_output_(graph_.nodes.size()) {
    for (const std::string& name : graph_.symbols_in_order)
      bits_[name] = std::uint64_t{1} << std::min<std::size_t>(bits_.size(), 63);
    for (const Var output : graph.outputs()) {
      if (const Node node = output.producer()) is_output_[Access::id(node)] = true;
    }
    const std::vector<Node> nodes = graph.nodes();
    for (const Node& node : std::views::reverse(nodes)) add(node);
  }

  Cuts take() {
    Cuts cuts{std::move(parts_), std::vector<std::size_t>(readers_.size(), Cuts::shared)};
    std::ranges::reverse(cuts.parts);
    for (std::vector<Node>& part : cuts.parts) std::ranges::reverse(part);
    const auto is_entangled = [](const std::vector<Node>& part) {
      return std::ranges::any_of(part, is_lowered_with_others);
    };
    const std::size_t first = std::ranges::find_if(cuts.parts, is_entangled) - cuts.parts.begin();
    std::size_t end = cuts.parts.size();
    while (end > first && !is_entangled(cuts.parts[end - 1])) --end;
    std::vector<bool> joins(cuts.parts.size());
    for (std::size_t i = first + 1; i < end; ++i) joins[i] = true;
    cuts.merge(joins);
    return cuts;
  }

 private:
  void add(const Node& node) {
    const std::size_t id = Access::id(node);
    Readership own = std::move(readers_[id]);
    if (own.parts.empty() && !is_output_[id]) return;
    const std::optional<Sight> through = sight_through(node);
    if (is_known_when_planning(node)) {
      own.add({is_output_[id] ? std::vector<std::size_t>{0} : own.parts, Sight::dense});
    } else if (is_output_[id] || !through || own.sight < *through) {
      std::uint64_t symbols = 0;
      for (const std::string& name : symbols_of(node)) symbols |= bits_.at(name);
      // Each draw has a stream of its own, which would make the part of its reader unlike all
      // others.
      const std::size_t part =
          part_for(node.op().traits.random ? Readership() : own, symbols, through.has_value());
      parts_[part].push_back(node);
      symbols_[part] |= symbols;
      own = {{part},
             sight_of(node),
             is_one_of(node, {op::matmul, op::integer_matmul}) && symbols != 0};
    }
    for (const Var input : node.inputs()) {
      if (input.exists() && input.producer()) readers_[Access::id(input.producer())].add(own);
    }
    for (const std::uint32_t anchor : Access::data(node).anchors)
      readers_[anchor].add({own.parts, Sight::dense});
  }

  std::size_t part_for(const Readership& readers, std::uint64_t symbols, bool is_move) {
    if (!readers.parts.empty() && readers.parts.size() < Readership::many && !readers.has_product) {
      const std::uint64_t theirs = symbols_[readers.parts[0]];
      const bool is_alike = (theirs & ~symbols) == 0 && (theirs == 0) == (symbols == 0);
      if (readers.parts[0] != 0 && (is_move || is_alike)) return readers.parts[0];
    }
    parts_.emplace_back();
    symbols_.push_back(0);
    return parts_.size() - 1;
  }

  const GraphData& graph_;
  // A set of symbols is a word. From the 64th on, they count as one.
  std::map<std::string, std::uint64_t> bits_;
  // By node.
  std::vector<Readership> readers_;
  std::vector<bool> is_output_;
  // By part, from the last one on.
  std::vector<std::vector<Node>> parts_ = {{}};
  std::vector<std::uint64_t> symbols_ = {0};
};

}  // namespace

void Cuts::merge(const std::vector<bool>& joins) {
  std::vector<std::vector<Node>> merged;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!joins[i]) merged.emplace_back();
    merged.back().insert(merged.back().end(), parts[i].begin(), parts[i].end());
    for (const Node& node : parts[i]) part_of[Access::id(node)] = merged.size() - 1;
  }
  parts = std::move(merged);
}

Graph expand_for_cuts(const Graph& simplified, RuleLog& log) {
  return rewrite(simplified, simplifying_rules({{"expand-op", any_op, expand_early, true}}),
                 {.copy = {.keep_names = false}, .log = &log});
}

Cuts find_cuts(const Graph& graph) { return Cutter(graph).take(); }

}  // namespace pullback
