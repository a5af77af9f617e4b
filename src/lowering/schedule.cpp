#include "lowering/schedule.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "core/memory.hpp"
#include "graph/data.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"

namespace pullback {
namespace {

class Scheduler {
 public:
  Scheduler(const Graph& graph, std::span<const Var> outputs,
            std::span<const Replacement> replacements, bool optimize)
      : buffer_of_(Access::data(graph).variables.size(), Schedule::none), optimize_(optimize) {
    // Inputs come first, so their positions are their buffers.
    for (const Var input : graph.inputs()) {
      const std::size_t id = add_buffer(input, Place::input);
      schedule_.buffers[id].index = id;
    }
    const std::vector<int> uses = count_uses(graph, outputs);
    for (const Node& node : graph.nodes()) {
      if (std::ranges::any_of(node.outputs(), [&](Var each) { return uses[Access::id(each)] > 0; }))
        add_node(node);
    }
    for (const Var output : outputs) add_output(output);

    replaced_.assign(schedule_.buffers.size(), Schedule::none);
    std::vector<bool> replaces(schedule_.buffers.size());
    for (const auto [output, input] : replacements) {
      const std::size_t id = schedule_.outputs[output];
      const Schedule::Buffer& next = schedule_.buffers[id];
      if (next.place != Place::output || next.index != output) continue;
      replaced_[id] = input;
      replaces[id] = true;
    }
    form_calls(schedule_, std::move(operations_), replaces, optimize);
    if (!optimize) return;
    hoist_prologue();
    defer_replacements();
  }

  Schedule take() { return std::move(schedule_); }

 private:
  using Place = Schedule::Buffer::Place;

  std::size_t add_buffer(Var variable, Place place) {
    schedule_.buffers.push_back({.place = place,
                                 .variable = variable,
                                 .bytes = dense_bytes(variable.dtype(), to_ints(variable.shape())),
                                 .invariant = optimize_ && Access::data(variable).is_invariant()});
    return buffer_of_[Access::id(variable)] = schedule_.buffers.size() - 1;
  }

  std::size_t buffer(Var variable) {
    if (!variable.exists()) return Schedule::none;
    const std::size_t known = buffer_of_[Access::id(variable)];
    return known != Schedule::none ? known : add_buffer(variable, Place::constant);
  }

  void add_node(const Node& node) {
    if (node.op().traits.view) {
      buffer_of_[Access::id(node.output())] = buffer(node.input());
      return;
    }
    Schedule::Operation operation{node};
    for (std::size_t i = 0; i < std::max(node.inputs().size(), node.op().inputs.size()); ++i)
      operation.inputs.push_back(buffer(node.input(i)));
    for (const Var output : node.outputs())
      operation.outputs.push_back(add_buffer(output, Place::arena));
    operations_.push_back(std::move(operation));
  }

  void add_output(Var output) {
    const std::size_t id = buffer(output);
    Schedule::Buffer& result = schedule_.buffers[id];
    if (result.place == Place::arena && !result.invariant) {
      result.place = Place::output;
      result.index = schedule_.outputs.size();
    }
    schedule_.outputs.push_back(id);
    schedule_.in_place.push_back(false);
  }

  void hoist_prologue() {
    const auto main = std::ranges::stable_partition(
        schedule_.calls,
        [&](const Schedule::Call& call) { return schedule_.buffers[call.outputs[0]].invariant; });
    schedule_.prologue = schedule_.calls.size() - main.size();

    std::vector<bool> is_kept(schedule_.buffers.size());
    const auto keep = [&](std::span<const std::size_t> ids) {
      for (const std::size_t id : ids) {
        if (id != Schedule::none) is_kept[id] = true;
      }
    };
    for (const Schedule::Call& call : main) keep(call.inputs);
    keep(schedule_.outputs);
    // A call's results are kept together, so that it is either run or skipped as a whole.
    for (const Schedule::Call& call : std::span(schedule_.calls).first(schedule_.prologue)) {
      if (std::ranges::none_of(call.outputs, [&](std::size_t id) { return bool(is_kept[id]); }))
        continue;
      for (const std::size_t id : call.outputs) schedule_.buffers[id].place = Place::derived;
    }
  }

  // Moves the calls that cannot fail and can overwrite an input with its next value to the end.
  void defer_replacements() {
    std::vector<bool> read_in_run(schedule_.buffers.size());
    std::vector<bool> read_at_end(schedule_.buffers.size());
    for (const std::size_t id : schedule_.outputs) read_at_end[id] = true;
    // A scatter cannot fail at the places that a gather has read.
    std::set<std::tuple<std::size_t, std::size_t, std::int64_t, std::int64_t>> gathered;
    const auto places_of = [](const Schedule::Operation& each) {
      const std::int64_t axis = each.node.axis();
      return std::tuple(each.inputs[0], each.inputs[1], axis, each.node.input().dim(axis).value());
    };
    for (const Schedule::Call& call : schedule_.calls) {
      if (call.kernel && call.kernel->node.is(op::gather) &&
          schedule_.elements(call.outputs[0]) > 0)
        gathered.insert(places_of(*call.kernel));
    }
    const auto may_fail = [&](const Schedule::Operation& kernel) {
      return !kernel.node.is(op::scatter) || !kernel.node.flag("wrap") ||
             !gathered.contains(places_of(kernel));
    };
    const auto replaces_in_place = [&](const Schedule::Call& call) {
      if ((call.kernel && may_fail(*call.kernel)) ||
          std::ranges::any_of(call.outputs, [&](std::size_t id) { return bool(read_in_run[id]); }))
        return false;
      bool any = false;
      for (const std::size_t next : call.outputs) {
        const std::size_t old = replaced_[next];
        if (old == Schedule::none || read_at_end[old]) continue;
        if (std::ranges::count(call.inputs, old) > 0 &&
            std::ranges::count(call.overwrites, std::pair{next, old}) == 0)
          continue;
        schedule_.in_place[schedule_.buffers[next].index] = any = true;
      }
      return any;
    };
    // A call is known by its first output.
    std::vector<bool> is_deferred(schedule_.buffers.size());
    for (const Schedule::Call& call : std::views::reverse(schedule_.calls)) {
      const bool deferred = replaces_in_place(call);
      is_deferred[call.outputs[0]] = deferred;
      for (const std::size_t id : call.inputs) {
        if (id != Schedule::none) (deferred ? read_at_end : read_in_run)[id] = true;
      }
    }
    schedule_.overwriting =
        std::ranges::stable_partition(schedule_.calls, [&](const Schedule::Call& call) {
          return !is_deferred[call.outputs[0]];
        }).size();
  }

  Schedule schedule_;
  std::vector<Schedule::Operation> operations_;
  // By variable.
  std::vector<std::size_t> buffer_of_;
  // By buffer: the input that it is the next value of.
  std::vector<std::size_t> replaced_;
  bool optimize_;
};

}  // namespace

Schedule make_schedule(const Graph& graph, std::span<const Var> outputs,
                       std::span<const Replacement> replacements, bool optimize) {
  return Scheduler(graph, outputs, replacements, optimize).take();
}

}  // namespace pullback
