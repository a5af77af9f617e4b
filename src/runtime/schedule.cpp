#include "runtime/schedule.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "graph/data.hpp"
#include "graph/liveness.hpp"

namespace pullback {
namespace {

using Place = Schedule::Buffer::Place;

class Scheduler {
 public:
  Scheduler(const Graph& graph, std::span<const Var> outputs, bool optimize)
      : uses_(count_uses(graph, outputs)),
        buffer_of_(uses_.size(), Schedule::none),
        call_of_(uses_.size(), Schedule::none),
        optimize_(optimize) {}

  void add_input(Var input, std::size_t position, bool invariant) {
    add_buffer(input, {.place = Place::input, .index = position, .invariant = invariant});
  }

  void add_node(const Node& node) {
    if (std::ranges::all_of(node.outputs(),
                            [&](Var output) { return uses_[Access::id(output)] == 0; }))
      return;
    if (node.op().traits.view) {
      buffer_of_[Access::id(node.output())] = buffer(node.input());
    } else if (!join_epilogue(node)) {
      add_call(node);
    }
  }

  Schedule finish(std::span<const Var> outputs) {
    for (const Var output : outputs) {
      const std::size_t id = buffer(output);
      Schedule::Buffer& result = schedule_.buffers[id];
      if (result.place == Place::arena && !result.invariant) {
        result.place = Place::output;
        result.index = schedule_.outputs.size();
      }
      schedule_.outputs.push_back(id);
    }
    const auto main = std::ranges::stable_partition(
        schedule_.calls,
        [&](const Schedule::Call& call) { return schedule_.buffers[call.outputs[0]].invariant; });
    schedule_.prologue = schedule_.calls.size() - main.size();
    return std::move(schedule_);
  }

 private:
  std::size_t add_buffer(Var variable, Schedule::Buffer buffer) {
    buffer.bytes = dense_bytes(variable.dtype(), to_ints(variable.shape()));
    schedule_.buffers.push_back(std::move(buffer));
    return buffer_of_[Access::id(variable)] = schedule_.buffers.size() - 1;
  }

  std::size_t buffer(Var variable) {
    if (!variable) return Schedule::none;
    const std::size_t known = buffer_of_[Access::id(variable)];
    if (known != Schedule::none) return known;
    return add_buffer(variable,
                      {.place = Place::constant, .value = variable.value(), .invariant = true});
  }

  bool join_epilogue(const Node& node) {
    if (!optimize_ || !node.op().loop || node.inputs().size() != 1) return false;
    const std::uint32_t input = Access::id(node.input());
    if (call_of_[input] == Schedule::none || uses_[input] != 1) return false;
    Schedule::Call& call = schedule_.calls[call_of_[input]];
    if (!call.node.op().traits.epilogue || node.input().dtype() != node.output().dtype())
      return false;
    call.epilogue.push_back(node);
    buffer_of_[Access::id(node.output())] = buffer_of_[input];
    call_of_[Access::id(node.output())] = call_of_[input];
    return true;
  }

  void add_call(const Node& node) {
    Schedule::Call call{node};
    bool invariant = optimize_;
    for (std::size_t i = 0; i < std::max(node.inputs().size(), node.op().inputs.size()); ++i) {
      const std::size_t id = call.inputs.emplace_back(buffer(node.input(i)));
      invariant = invariant && (id == Schedule::none || schedule_.buffers[id].invariant);
    }
    for (const Var output : node.outputs()) {
      call.outputs.push_back(add_buffer(output, {.place = Place::arena, .invariant = invariant}));
      call_of_[Access::id(output)] = schedule_.calls.size();
    }
    schedule_.calls.push_back(std::move(call));
  }

  Schedule schedule_;
  // By variable.
  std::vector<int> uses_;
  std::vector<std::size_t> buffer_of_, call_of_;
  bool optimize_;
};

}  // namespace

Schedule make_schedule(const Graph& graph, std::span<const Var> outputs,
                       const std::vector<bool>& invariant_inputs, bool optimize) {
  Scheduler scheduler(graph, outputs, optimize);
  const std::vector<Var> inputs = graph.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i)
    scheduler.add_input(inputs[i], i, invariant_inputs[i]);
  for (const Node& node : graph.nodes()) scheduler.add_node(node);
  return scheduler.finish(outputs);
}

}  // namespace pullback
