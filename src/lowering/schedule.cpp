#include "lowering/schedule.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/memory.hpp"
#include "graph/data.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "graph/origin.hpp"

namespace pullback {
namespace {

class Scheduler {
 public:
  Scheduler(const Graph& graph, std::span<const Var> outputs, const std::vector<bool>& replaces,
            bool optimize)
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
    for (const Var output : outputs) schedule_.outputs.push_back(buffer(output));

    std::vector<bool> is_next_value(schedule_.buffers.size());
    for (std::size_t i = 0; i < replaces.size(); ++i) {
      if (replaces[i]) is_next_value[schedule_.outputs[i]] = true;
    }
    form_calls(schedule_, std::move(operations_), is_next_value, optimize);
    if (optimize) hoist_prologue();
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
    if (std::ranges::any_of(operation.outputs,
                            [&](std::size_t id) { return schedule_.buffers[id].bytes > 0; })) {
      for (const std::size_t id : operation.inputs) require_mappable(node, id);
      for (const std::size_t id : operation.outputs) require_mappable(node, id);
    }
    operations_.push_back(std::move(operation));
  }

  // No process has that much address space, and fusion and kernels multiply sizes by small factors.
  void require_mappable(const Node& node, std::size_t id) const {
    constexpr std::size_t most_bytes = std::size_t{1} << 52;
    if (id == Schedule::none || schedule_.buffers[id].bytes <= most_bytes) return;
    const Schedule::Buffer& buffer = schedule_.buffers[id];
    with_context(
        [&] {
          return fmt::format("{}: {}: {}", label(node), node.op().name, buffer.variable.type());
        },
        [&] {
          check_memory(buffer.bytes);
          fail("it is too large to address.");
        });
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

  Schedule schedule_;
  std::vector<Schedule::Operation> operations_;
  // By variable.
  std::vector<std::size_t> buffer_of_;
  bool optimize_;
};

}  // namespace

Schedule make_schedule(const Graph& graph, std::span<const Var> outputs,
                       const std::vector<bool>& replaces, bool optimize) {
  return Scheduler(graph, outputs, replaces, optimize).take();
}

}  // namespace pullback
