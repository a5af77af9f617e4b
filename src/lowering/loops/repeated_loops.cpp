// A derivative repeats the trips of its loop, with more results or more state. Two loops are one if
// the first carries of both start alike and get their next values by the same nodes. Two branches
// are one if they have the same predicate.
#include <algorithm>
#include <limits>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "graph/body.hpp"
#include "graph/copy.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "lowering/loops/bodies.hpp"
#include "lowering/loops/region.hpp"

namespace pullback {
namespace {

bool is_same_value(Var a, Var b) {
  return a == b ||
         (a.exists() && b.exists() && is_fixed(a) && is_fixed(b) && a.value() == b.value());
}

std::vector<std::size_t> carry_positions(const ControlRegion& loop) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < loop.arguments.size(); ++i) {
    if (loop.arguments[i].source == ControlRegion::Source::carry) positions.push_back(i);
  }
  return positions;
}

bool has_bodies(const Node& node) {
  return std::ranges::count(node.op().attrs, AttrType::graph, &AttrSpec::type) > 0;
}

class Union {
 public:
  Union(const ControlRegion& earlier, const ControlRegion& later)
      : earlier_(earlier), later_(later), joined_(earlier) {}

  // For each result of the later loop, its position in the joined one. Nothing if they differ.
  std::optional<std::vector<std::size_t>> build() {
    if (earlier_.kind == Control::Kind::loop && !match_carries()) return {};
    place_results();
    place_arguments();
    for (std::size_t i = 0; i < joined_.bodies.size(); ++i) {
      if (!join_bodies(i)) return {};
    }
    return results_;
  }

  ControlRegion take() { return std::move(joined_); }

 private:
  static constexpr std::size_t unplaced = std::numeric_limits<std::size_t>::max();

  bool match_carries() {
    const std::vector<std::size_t> first = carry_positions(earlier_);
    const std::vector<std::size_t> second = carry_positions(later_);
    for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
      const ControlRegion::Argument &mine = earlier_.arguments[first[i]],
                                    &its = later_.arguments[second[i]];
      if (!is_same_value(mine.outer, its.outer)) return false;
      arguments_[second[i]] = first[i];
      results_[its.result] = mine.result;
    }
    return !first.empty() && !second.empty();
  }

  void place_results() {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (results_[i] == unplaced) {
        results_[i] = joined_.results.size();
        joined_.results.emplace_back();
      }
      ControlRegion::Result& result = joined_.results[results_[i]];
      const ControlRegion::Result& added = later_.results[i];
      result.outer.insert(result.outer.end(), added.outer.begin(), added.outer.end());
      result.is_recorded = result.is_recorded || added.is_recorded;
    }
    joined_.has_readers = earlier_.has_readers || later_.has_readers;
  }

  void place_arguments() {
    for (const Var input : earlier_.bodies[0]->inputs()) types_.push_back(input.type());
    const Vars inputs = later_.bodies[0]->inputs();
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i] != unplaced) continue;
      ControlRegion::Argument added = later_.arguments[i];
      const auto is_alike = [&](const ControlRegion::Argument& each) {
        return added.source != ControlRegion::Source::carry && each.source == added.source &&
               is_same_value(each.outer, added.outer);
      };
      arguments_[i] = std::ranges::find_if(joined_.arguments, is_alike) - joined_.arguments.begin();
      if (arguments_[i] < joined_.arguments.size()) continue;
      if (added.source == ControlRegion::Source::carry) added.result = results_[added.result];
      joined_.arguments.push_back(added);
      types_.push_back(inputs[i].type());
    }
  }

  bool join_bodies(std::size_t which) {
    Graph body = empty_like(*earlier_.bodies[which]);
    Vars inputs, of_later;
    for (const Type& type : types_) inputs.push_back(add_body_input(body, type));
    for (const std::size_t position : arguments_) of_later.push_back(inputs[position]);
    inputs.resize(earlier_.arguments.size());
    Vars all;
    {
      const Override merging(Access::data(body).building.interceptor, merging_equal_nodes());
      all = inline_body(body, *earlier_.bodies[which], inputs);
      const Vars more = inline_body(body, *later_.bodies[which], of_later);
      for (std::size_t i = 0; i < more.size(); ++i) {
        const std::size_t position = which == 1 && earlier_.has_condition() ? 0 : results_[i];
        if (position == all.size()) all.push_back(more[i]);
        if (!is_same_value(all[position], more[i])) return false;
      }
    }
    body.set_outputs(all);
    joined_.bodies[which] = std::make_shared<const Graph>(std::move(body));
    return true;
  }

  const ControlRegion &earlier_, &later_;
  ControlRegion joined_;
  Types types_;
  // Where those of the later loop are in the joined one.
  std::vector<std::size_t> arguments_ = std::vector(later_.arguments.size(), unplaced);
  std::vector<std::size_t> results_ = std::vector(later_.results.size(), unplaced);
};

bool may_repeat(const ControlRegion& earlier, const ControlRegion& later) {
  return earlier.kind == later.kind && earlier.predicate == later.predicate &&
         earlier.limit == later.limit && earlier.reverse == later.reverse &&
         earlier.has_condition() == later.has_condition();
}

// What it needs that is not a constant, and then no variable.
Vars varying_operands(const ControlRegion& region) {
  Vars operands;
  if (region.predicate.exists()) operands.push_back(region.predicate);
  const std::vector<bool> needed = region.needed_arguments();
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Var outer = region.arguments[i].outer;
    if (needed[i] && !is_fixed(outer)) operands.push_back(outer);
  }
  operands.emplace_back();
  return operands;
}

class Joiner {
 public:
  // `reader` is the region after it.
  void add(ControlRegion& later, ControlRegion* reader) {
    // A bound on the attempts keeps planning linear.
    constexpr int most_attempts = 32;
    const Vars operands = varying_operands(later);
    int attempts = 0;
    for (const Var operand : operands) {
      for (ControlRegion* earlier : std::views::reverse(by_first_operand_[operand])) {
        if (++attempts > most_attempts) break;
        if (may_repeat(*earlier, later) && are_ready(operands, earlier->node) &&
            join(*earlier, later, reader))
          return;
      }
    }
    by_first_operand_[operands.front()].push_back(&later);
  }

 private:
  // Whether these can be had before that node runs, without moving another branch or loop.
  bool are_ready(Vars pending, const Node& place) const {
    for (std::unordered_set<Var> seen; !pending.empty();) {
      const Var variable = pending.back();
      pending.pop_back();
      const Node node = variable.exists() ? variable.producer() : Node();
      if (!node || Access::id(node) < Access::id(place) || !seen.insert(variable).second) continue;
      if (!has_bodies(node)) {
        pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
        continue;
      }
      const auto host = hosts_.find(Access::id(node));
      if (host == hosts_.end() || host->second >= Access::id(place)) return false;
    }
    return true;
  }

  bool join(ControlRegion& earlier, ControlRegion& later, ControlRegion* reader) {
    Union both(earlier, later);
    const auto positions = both.build();
    if (!positions) return false;
    earlier = both.take();
    // So far only a while loop has a reader, which stays where it is.
    if (later.has_readers) {
      reader->writer = &earlier;
      for (ControlRegion::Argument& each : reader->arguments) {
        if (each.source == ControlRegion::Source::tape) each.result = (*positions)[each.result];
      }
    } else {
      hosts_[Access::id(later.node)] = Access::id(earlier.node);
    }
    later.results.assign(later.results.size(), {});
    later.has_readers = false;
    return true;
  }

  std::unordered_map<Var, std::vector<ControlRegion*>> by_first_operand_;
  // For the id of each node that has been joined, that of the node in whose place it runs.
  std::unordered_map<std::uint32_t, std::uint32_t> hosts_;
};

}  // namespace

void join_repeated_loops(ControlRegions& regions) {
  Joiner joiner;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    if (regions[i].writer == nullptr && regions[i].is_needed())
      joiner.add(regions[i], regions[i].has_readers ? &regions[i + 1] : nullptr);
  }
}

}  // namespace pullback
