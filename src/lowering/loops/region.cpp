#include "lowering/loops/region.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/data.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "ops/control/shared/backward_loop.hpp"

namespace pullback {
namespace {

using Source = ControlRegion::Source;

void add_arguments(ControlRegion& region, Source source, std::span<const Var> variables) {
  for (std::size_t i = 0; i < variables.size(); ++i)
    region.arguments.push_back({source, variables[i], i});
}

ControlRegion& add_region(const Node& node, std::string_view name, ControlRegions& regions) {
  const auto kind = node.is(op::cond) ? Control::Kind::branch : Control::Kind::loop;
  ControlRegion& region = regions.emplace_back(ControlRegion{node, kind, name});
  for (const Var output : node.outputs()) region.results.push_back({{output}});
  return region;
}

ControlRegion& add_while_loop(const Node& node, std::span<const Var> state,
                              std::span<const Var> shared, ControlRegions& regions) {
  ControlRegion& loop = add_region(node, op::while_loop, regions);
  loop.bodies = {node.subgraph("body"), node.subgraph("condition")};
  if (node.has("max_iterations")) loop.limit = node.dim("max_iterations").value();
  add_arguments(loop, Source::carry, state);
  add_arguments(loop, Source::shared, shared);
  return loop;
}

void add_scan(const Node& node, ControlRegions& regions) {
  const std::span<const Var> carry = node.inputs().first(node.integer("carries"));
  const auto sequences = node.inputs().subspan(carry.size(), node.integer("sequences"));
  ControlRegion& loop = add_region(node, op::scan, regions);
  loop.bodies = {node.subgraph("body")};
  loop.limit = (node.has("length") ? node.dim("length") : sequences.front().dim(0)).value();
  loop.reverse = node.flag("reverse");
  add_arguments(loop, Source::carry, carry);
  add_arguments(loop, Source::slice, sequences);
  add_arguments(loop, Source::shared, node.inputs().subspan(carry.size() + sequences.size()));
}

void add_backward_loop(const Node& node, ControlRegions& regions) {
  const ops::BackwardLoopParts parts(node);
  ControlRegion& out = add_while_loop(node, parts.state, parts.shared, regions);
  out.results.assign(out.bodies[0]->outputs().size(), {});
  ControlRegion& back = add_region(node, op::while_loop_backward, regions);
  back.bodies = {node.subgraph("backward")};
  back.writer = &out;
  add_arguments(back, Source::carry, parts.carry);
  for (std::size_t i = parts.state.size(); i < out.results.size(); ++i)
    back.arguments.push_back({Source::tape, {}, i});
  add_arguments(back, Source::shared, parts.shared);
}

// Where the scans' stacked results come from.
using StackedResults = std::unordered_map<Var, std::pair<ControlRegion*, std::size_t>>;

StackedResults stacked_results(ControlRegions& regions) {
  StackedResults stacked;
  for (ControlRegion& region : regions) {
    if (region.kind != Control::Kind::loop) continue;
    std::vector<bool> is_carry(region.results.size());
    for (const ControlRegion::Argument& each : region.arguments) {
      if (each.source == Source::carry) is_carry[each.result] = true;
    }
    for (std::size_t i = 0; i < is_carry.size(); ++i) {
      if (is_carry[i]) continue;
      for (const Var outer : region.results[i].outer) stacked[outer] = {&region, i};
    }
  }
  return stacked;
}

// Calls `visit(region, argument)` for each variable that a region needs.
template <class Visit>
void for_each_operand(ControlRegions& regions, const Visit& visit) {
  for (ControlRegion& region : regions) {
    const std::vector<bool> needed = region.needed_arguments();
    for (std::size_t i = 0; i < needed.size(); ++i) {
      if (needed[i] && region.arguments[i].outer.exists()) visit(region, region.arguments[i]);
    }
  }
}

}  // namespace

bool ControlRegion::is_needed() const {
  return has_readers ||
         std::ranges::any_of(results, [](const Result& each) { return !each.outer.empty(); });
}

std::vector<bool> ControlRegion::needed_arguments() const {
  std::vector<bool> needed(arguments.size()), kept;
  if (!is_needed()) return needed;
  for (const Result& each : results) kept.push_back(each.is_recorded || !each.outer.empty());
  for (bool has_grown = true; has_grown;) {
    for (const Subgraph& body : bodies) {
      const bool is_condition = has_condition() && &body == &bodies[1];
      Vars roots;
      for (std::size_t i = 0; i < body->outputs().size(); ++i) {
        if (is_condition || kept[i]) roots.push_back(body->outputs()[i]);
      }
      const std::vector<bool> live = live_variables(*body, roots);
      const Vars inputs = body->inputs();
      for (std::size_t i = 0; i < inputs.size(); ++i)
        needed[i] = needed[i] || live[Access::id(inputs[i])];
    }
    has_grown = false;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i].source != Source::carry) continue;
      const std::size_t next = arguments[i].result;
      has_grown = has_grown || (needed[i] && !kept[next]);
      needed[i] = kept[next] = needed[i] || kept[next];
    }
  }
  return needed;
}

void add_regions(const Node& node, ControlRegions& regions) {
  if (node.is(op::cond)) {
    ControlRegion& branch = add_region(node, op::cond, regions);
    branch.bodies = {node.subgraph("then_branch"), node.subgraph("else_branch")};
    branch.predicate = node.input();
    add_arguments(branch, Source::shared, node.inputs().subspan(1));
  } else if (node.is(op::while_loop)) {
    const std::size_t states = node.outputs().size();
    add_while_loop(node, node.inputs().first(states), node.inputs().subspan(states), regions);
  } else if (node.is(op::scan)) {
    add_scan(node, regions);
  } else if (node.is(op::while_loop_backward)) {
    add_backward_loop(node, regions);
  }
}

void record_on_tapes(ControlRegions& regions, std::vector<bool> is_read_plainly) {
  const StackedResults stacked = stacked_results(regions);
  // A replay cannot read a tape itself, and a loop takes the trips of one other.
  const auto may_recall = [&](const ControlRegion& reader,
                              const ControlRegion::Argument& argument) {
    const auto found = stacked.find(argument.outer);
    if (argument.source != Source::slice || found == stacked.end()) return false;
    const ControlRegion* const writer = found->second.first;
    return writer->reverse != reader.reverse && writer->writer == nullptr &&
           (reader.writer == nullptr || reader.writer == writer);
  };
  for_each_operand(regions,
                   [&](const ControlRegion& reader, const ControlRegion::Argument& argument) {
                     if (!may_recall(reader, argument))
                       is_read_plainly[Access::id(argument.outer)] = true;
                   });
  for_each_operand(regions, [&](ControlRegion& reader, ControlRegion::Argument& argument) {
    auto is_stacked = is_read_plainly[Access::id(argument.outer)];
    is_stacked = is_stacked || !may_recall(reader, argument);
    if (is_stacked) return;
    const auto [writer, result] = stacked.at(argument.outer);
    reader.writer = writer;
    writer->has_readers = writer->results[result].is_recorded = true;
    argument = {Source::tape, {}, result};
  });
  for (const auto& [outer, origin] : stacked) {
    if (!is_read_plainly[Access::id(outer)])
      std::erase(origin.first->results[origin.second].outer, outer);
  }
}

}  // namespace pullback
