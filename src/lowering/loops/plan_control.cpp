#include "lowering/loops/plan_control.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/fail.hpp"
#include "graph/copy.hpp"
#include "graph/liveness.hpp"
#include "graph/origin.hpp"
#include "lowering/loops/bodies.hpp"
#include "lowering/loops/handling.hpp"
#include "lowering/loops/region.hpp"
#include "lowering/loops/scalar_runs.hpp"
#include "lowering/loops/tape_budget.hpp"
#include "ops/control/shared/control.hpp"
#include "passes/legalize.hpp"

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace pullback {
namespace {

// What the outputs need, with regions in place of their nodes.
struct Demand {
  explicit Demand(const Graph& graph) : is_read_plainly(Access::data(graph).variables.size()) {
    const std::vector<Node> all = graph.nodes();
    for (const Node& node : all) {
      if (node.op().attrs.empty() || node.op().attrs[0].type != AttrType::graph) continue;
      if (is_determined(node)) add_regions(node, regions);
    }
    is_live = is_read_plainly;
    for (const Var output : graph.outputs()) read_plainly(output);
    auto region = regions.rbegin();
    for (const Node& node : std::views::reverse(all)) {
      const bool is_needed = std::ranges::any_of(
          node.outputs(), [&](Var output) { return is_live[Access::id(output)]; });
      const bool is_plain = region == regions.rend() || region->node != node;
      for (; region != regions.rend() && region->node == node; ++region) add(*region);
      if (!is_needed) continue;
      nodes.push_back(node);
      if (is_plain) add(node);
    }
    std::ranges::reverse(nodes);
  }

  void read_plainly(Var variable) {
    if (variable.exists())
      is_live[Access::id(variable)] = is_read_plainly[Access::id(variable)] = true;
  }

  void add(const Node& node) {
    for (const Var input : node.inputs()) read_plainly(input);
    for (const std::uint32_t anchor : Access::data(node).anchors)
      read_plainly(Access::data(node.graph()).nodes[anchor].outputs[0]);
  }

  void add(ControlRegion& region) {
    for (ControlRegion::Result& result : region.results)
      std::erase_if(result.outer, [&](Var each) { return !is_live[Access::id(each)]; });
    if (!region.is_needed()) return;
    read_plainly(region.predicate);
    if (region.writer != nullptr) region.writer->has_readers = true;
    const std::vector<bool> needed = region.needed_arguments();
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const ControlRegion::Argument& argument = region.arguments[i];
      if (!needed[i]) continue;
      if (argument.source == ControlRegion::Source::tape) {
        region.writer->results[argument.result].is_recorded = true;
      } else {
        is_live[Access::id(argument.outer)] = true;
      }
    }
  }

  ControlRegions regions;
  std::vector<Node> nodes;
  std::vector<bool> is_live, is_read_plainly;
};

// A tape belongs to one plan, so it cannot be among the values that plans share.
Results keep_tapes_in_runs(const Node& node) {
  if (const auto control = control_of(node); control && control->records) {
    for (const Var output : node.outputs()) Access::data(output).from_invariants = false;
  }
  return {};
}

// The needed arguments and results of a region, by their positions and in the order of a Control.
struct Selection {
  explicit Selection(const ControlRegion& region) {
    const std::vector<bool> needed = region.needed_arguments();
    const Vars inputs = region.bodies[0]->inputs();
    const Vars& outputs = region.bodies[0]->outputs();
    std::vector<bool> is_carry(outputs.size());
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const auto& [source, outer, result] = region.arguments[i];
      if (!needed[i]) continue;
      if (source == ControlRegion::Source::carry) is_carry[result] = true;
      if (source == ControlRegion::Source::carry && outputs[result] == inputs[i]) {
        unchanged.push_back(i);
        shared.push_back(i);
      } else {
        std::array{&carry, &slices, &recalled, &shared}[static_cast<std::size_t>(source)]
            ->push_back(i);
      }
    }
    for (const std::size_t i : carry) results.push_back(region.arguments[i].result);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!is_carry[i] && !region.results[i].outer.empty()) results.push_back(i);
    }
    visible = results.size();
    std::unordered_map<Var, std::size_t> on_tape;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!region.results[i].is_recorded) continue;
      const auto [entry, is_new] = on_tape.emplace(outputs[i], on_tape.size());
      if (is_new) results.push_back(i);
      records[i] = entry->second;
    }
  }

  std::vector<std::size_t> carry, slices, recalled, shared, unchanged;
  /// The carry, what is stacked and, after the `visible` ones, what is recorded.
  std::vector<std::size_t> results;
  std::size_t visible;
  /// By result: its position in a record.
  std::unordered_map<std::size_t, std::size_t> records;
};

bool may_outgrow_budget(const Control& loop) {
  double bytes = sizeof(std::int64_t);
  for (const Var each : loop.recorded()) bytes += static_cast<double>(byte_size(each));
  // The budget may shrink while the plan is bound.
  return !loop.limit ||
         8 * bytes * static_cast<double>(*loop.limit) > static_cast<double>(tape_budget());
}

class ControlPlanner {
 public:
  ControlPlanner(const Graph& source, Graph& target, const RuleLog& log)
      : source_(source), target_(target), bodies_(target, log) {
    copier_.copy(source.inputs());
  }

  // Nodes are copied in batches, since each copy searches the graph.
  void add(const Node& node) { waiting_.push_back(node.output()); }

  Vars copy(std::span<const Var> variables) {
    if (!waiting_.empty()) copier_.copy(std::exchange(waiting_, {}));
    return copier_.copy(variables);
  }

  void add(const ControlRegion& region) {
    const Override origin(Access::data(target_).building.origin, origin_of(region.node));
    const Selection chosen(region);
    const auto operands = [&](const std::vector<std::size_t>& positions) {
      Vars outer;
      for (const std::size_t i : positions) outer.push_back(region.arguments[i].outer);
      return copy(outer);
    };
    const Vars predicate = region.predicate.exists() ? copy({&region.predicate, 1}) : Vars();
    const Vars carry = operands(chosen.carry), sequences = operands(chosen.slices);
    const Vars shared = operands(chosen.shared);
    for (const std::size_t i : chosen.unchanged)
      map(region.results[region.arguments[i].result], copier_[region.arguments[i].outer]);
    if (chosen.visible == 0 && !region.has_readers) return;

    PlannedBodies planned = with_context(
        [&] { return label(region.node) + ": " + std::string(region.name); },
        [&] { return bodies_.plan(parts_of(region, chosen), shared, runs_of(region)); });
    const auto control = std::make_shared<Control>(control_for(region, chosen, planned));
    Vars inputs = ops::joined({predicate, carry, sequences, planned.shared});
    if (region.writer != nullptr) {
      const Writer& writer = writers_.at(region.writer);
      control->source = writer.control;
      for (const std::size_t i : chosen.recalled)
        control->recalled.push_back(writer.records.at(region.arguments[i].result));
      inputs = ops::joined({inputs, writer.operands});
    }
    const Results results = apply_control(target_, inputs, control);
    for (std::size_t i = 0; i < chosen.visible; ++i)
      map(region.results[chosen.results[i]], results[i]);
    if (!region.has_readers) return;
    const Vars to_replay =
        control->may_checkpoint ? ops::joined({sequences, planned.shared}) : Vars();
    writers_[&region] = {control, chosen.records, ops::joined({Vars{results.back()}, to_replay})};
  }

  // `reads` counts, by id, how often the graph reads each variable.
  void add(const ScalarRun& run, std::vector<int>& reads) {
    Vars operands, results;
    std::unordered_set<Var> known;
    for (const Node& node : run.nodes) {
      for (const Var input : node.inputs()) {
        if (!input.exists() || input.kind() == VarKind::constant) continue;
        if (known.insert(input).second) operands.push_back(input);
        --reads[Access::id(input)];
      }
      known.insert(node.output());
    }
    for (const Node& node : run.nodes) {
      if (reads[Access::id(node.output())] > 0) results.push_back(node.output());
    }
    if (results.empty()) return;
    const Vars inputs = copy(operands);
    const Override origin(Access::data(target_).building.origin, origin_of(run.nodes.back()));
    const Subgraph body = std::make_shared<const Graph>(cut_body(source_, operands, results));
    const Results found =
        apply_control(target_, inputs,
                      std::make_shared<const Control>(Control{.kind = Control::Kind::block,
                                                              .name = "register_program",
                                                              .bodies = {body},
                                                              .results = ops::types_of(results),
                                                              .shared = inputs.size()}));
    for (std::size_t i = 0; i < results.size(); ++i) copier_.map(results[i], found[i]);
  }

 private:
  struct Writer {
    std::shared_ptr<const Control> control;
    std::unordered_map<std::size_t, std::size_t> records;
    // What its readers take after their own operands.
    Vars operands;
  };

  void map(const ControlRegion::Result& result, Var planned) {
    for (const Var outer : result.outer) copier_.map(outer, planned);
  }

  static Runs runs_of(const ControlRegion& region) {
    if (region.kind == Control::Kind::branch) return Runs::at_most_once;
    return !region.has_condition() && region.limit > 0 ? Runs::at_least_once : Runs::any_number;
  }

  static std::vector<BodyPart> parts_of(const ControlRegion& region, const Selection& chosen) {
    std::vector<BodyPart> parts;
    for (const Subgraph& body : region.bodies) {
      const Vars inputs = body->inputs();
      const bool is_condition = region.has_condition() && !parts.empty();
      parts.push_back(
          {body.get(),
           ops::joined({ops::pick(inputs, chosen.carry), ops::pick(inputs, chosen.slices),
                        ops::pick(inputs, chosen.recalled)}),
           ops::pick(inputs, chosen.shared),
           is_condition ? body->outputs() : ops::pick(body->outputs(), chosen.results)});
    }
    return parts;
  }

  static Control control_for(const ControlRegion& region, const Selection& chosen,
                             const PlannedBodies& planned) {
    Control control{.kind = region.kind,
                    .name = region.name,
                    .bodies = planned.bodies,
                    .carries = chosen.carry.size(),
                    .sequences = chosen.slices.size(),
                    .shared = planned.shared.size(),
                    .stacked = chosen.visible - chosen.carry.size(),
                    .limit = region.limit,
                    .reverse = region.reverse,
                    .records = region.has_readers};
    control.results = ops::types_of(std::span(planned.bodies[0]->outputs()).first(chosen.visible));
    if (region.kind == Control::Kind::loop) {
      for (Type& type : std::span(control.results).last(control.stacked))
        type.shape.insert(type.shape.begin(), *region.limit);
    }
    if (control.records) control.results.push_back({int64, {}});
    control.may_checkpoint =
        control.records && !control.recorded().empty() && may_outgrow_budget(control);
    return control;
  }

  const Graph& source_;
  Graph& target_;
  Override<detail::Interceptor> interceptor_{Access::data(target_).building.interceptor,
                                             keep_tapes_in_runs};
  GraphCopier copier_{source_, target_, {.keep_names = false}};
  BodyPlanner bodies_;
  Vars waiting_;
  std::unordered_map<const ControlRegion*, Writer> writers_;
};

}  // namespace

Graph plan_control(Graph lowered, const RuleLog& log, Nesting nesting) {
  const detail::Purpose purpose = Access::data(lowered).planning.purpose;
  const bool optimize = purpose == detail::Purpose::optimized_plan;
  Demand demand(lowered);
  const std::vector<ScalarRun> runs = optimize && nesting == Nesting::program
                                          ? find_scalar_runs(demand.nodes)
                                          : std::vector<ScalarRun>();
  const auto is_planned = [](const Node& node) { return control_of(node) != nullptr; };
  if (demand.regions.empty() && runs.empty() && std::ranges::none_of(demand.nodes, is_planned))
    return lowered;
  if (optimize) {
    join_repeated_loops(demand.regions);
    record_on_tapes(demand.regions, demand.is_read_plainly);
  }

  std::vector<int> reads =
      runs.empty() ? std::vector<int>() : count_uses(lowered, lowered.outputs());
  std::vector<bool> is_in_run(Access::data(lowered).nodes.size());
  for (const ScalarRun& run : runs) {
    for (const Node& node : run.nodes) is_in_run[Access::id(node)] = true;
  }
  Graph planned = empty_like(lowered);
  Access::data(planned).planning.purpose = purpose;
  {
    ControlPlanner planner(lowered, planned, log);
    auto region = demand.regions.begin();
    auto run = runs.begin();
    for (const Node& node : demand.nodes) {
      if (run != runs.end() && run->before == Access::id(node)) planner.add(*run++, reads);
      bool is_plain = !is_in_run[Access::id(node)];
      for (; region != demand.regions.end() && Access::id(region->node) <= Access::id(node);
           ++region) {
        if (region->is_needed()) planner.add(*region);
        is_plain = is_plain && region->node != node;
      }
      if (is_plain) planner.add(node);
    }
    if (run != runs.end()) planner.add(*run, reads);
    planned.set_outputs(planner.copy(lowered.outputs()));
  }
  return planned;
}

}  // namespace pullback
// NOLINTEND(misc-no-recursion)
