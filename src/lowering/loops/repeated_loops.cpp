// A derivative repeats the trips of its loop, with more results or more state. Two loops are one if
// the first carries of both start alike and get their next values by the same nodes.
#include <algorithm>
#include <limits>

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

std::vector<std::size_t> carry_positions(const Region& loop) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < loop.arguments.size(); ++i) {
    if (loop.arguments[i].source == Region::Source::carry) positions.push_back(i);
  }
  return positions;
}

bool has_bodies(const Node& node) {
  return std::ranges::count(node.op().attrs, AttrType::graph, &AttrSpec::type) > 0;
}

// Whether all that the later loop reads can be had before the earlier one runs.
bool can_run_with(const Region& earlier, const Region& later) {
  const std::vector<bool> needed = later.needed_arguments();
  Vars operands;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (needed[i]) operands.push_back(later.arguments[i].outer);
  }
  return std::ranges::none_of(ancestors(operands, Access::id(earlier.node.output())), has_bodies);
}

class Union {
 public:
  Union(const Region& earlier, const Region& later)
      : earlier_(earlier), later_(later), joined_(earlier) {}

  // For each result of the later loop, its position in the joined one. Nothing if they differ.
  std::optional<std::vector<std::size_t>> build() {
    if (!match_carries() || !can_run_with(earlier_, later_)) return {};
    place_results();
    place_arguments();
    for (std::size_t i = 0; i < joined_.bodies.size(); ++i) {
      if (!join_bodies(i)) return {};
    }
    return results_;
  }

  Region take() { return std::move(joined_); }

 private:
  static constexpr std::size_t unplaced = std::numeric_limits<std::size_t>::max();

  bool match_carries() {
    const std::vector<std::size_t> first = carry_positions(earlier_);
    const std::vector<std::size_t> second = carry_positions(later_);
    for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
      const Region::Argument &mine = earlier_.arguments[first[i]],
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
      Region::Result& result = joined_.results[results_[i]];
      const Region::Result& added = later_.results[i];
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
      Region::Argument added = later_.arguments[i];
      const auto is_alike = [&](const Region::Argument& each) {
        return added.source != Region::Source::carry && each.source == added.source &&
               is_same_value(each.outer, added.outer);
      };
      arguments_[i] = std::ranges::find_if(joined_.arguments, is_alike) - joined_.arguments.begin();
      if (arguments_[i] < joined_.arguments.size()) continue;
      if (added.source == Region::Source::carry) added.result = results_[added.result];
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
        const std::size_t position = which == 0 ? results_[i] : 0;
        if (position == all.size()) all.push_back(more[i]);
        if (!is_same_value(all[position], more[i])) return false;
      }
    }
    body.set_outputs(all);
    joined_.bodies[which] = std::make_shared<const Graph>(std::move(body));
    return true;
  }

  const Region &earlier_, &later_;
  Region joined_;
  Types types_;
  // Where those of the later loop are in the joined one.
  std::vector<std::size_t> arguments_ = std::vector(later_.arguments.size(), unplaced);
  std::vector<std::size_t> results_ = std::vector(later_.results.size(), unplaced);
};

bool may_repeat(const Region& earlier, const Region& later) {
  const auto stands_alone = [](const Region& each) {
    return each.kind == Control::Kind::loop && each.writer == nullptr && each.is_needed();
  };
  return stands_alone(earlier) && stands_alone(later) && earlier.limit == later.limit &&
         earlier.reverse == later.reverse && earlier.has_condition() == later.has_condition();
}

}  // namespace

void join_repeated_loops(Regions& regions) {
  for (auto later = regions.begin(); later != regions.end(); ++later) {
    for (auto earlier = regions.begin(); earlier != later; ++earlier) {
      if (!may_repeat(*earlier, *later)) continue;
      Union both(*earlier, *later);
      const auto positions = both.build();
      if (!positions) continue;
      *earlier = both.take();
      // So far only a while loop has a reader, which follows it.
      if (later->has_readers) {
        Region& reader = *std::next(later);
        reader.writer = &*earlier;
        for (Region::Argument& each : reader.arguments) {
          if (each.source == Region::Source::tape) each.result = (*positions)[each.result];
        }
      }
      later->results.assign(later->results.size(), {});
      later->has_readers = false;
    }
  }
}

}  // namespace pullback
