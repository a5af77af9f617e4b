#include <algorithm>

#include "runtime/arena.hpp"
#include "runtime/schedule.hpp"

namespace pullback {
namespace {

// The last call that touches each buffer; `none` for those that must outlive a run.
std::vector<std::size_t> last_uses(const Schedule& schedule) {
  std::vector<std::size_t> last(schedule.buffers.size());
  for (std::size_t i = 0; i < schedule.calls.size(); ++i) {
    for (const std::size_t id : schedule.calls[i].outputs) last[id] = i;
    for (const std::size_t id : schedule.calls[i].inputs) {
      if (id == Schedule::none) continue;
      last[id] = schedule.buffers[id].invariant && i >= schedule.prologue ? Schedule::none : i;
    }
  }
  for (const std::size_t id : schedule.outputs) last[id] = Schedule::none;
  return last;
}

bool may_overwrite(const Schedule::Call& call, std::size_t input) {
  const Traits& traits = call.node.op().traits;
  if (traits.elementwise)
    return size_of(call.node.input(input).dtype()) == size_of(call.node.output().dtype());
  return traits.in_place == input && std::ranges::count(call.inputs, call.inputs[input]) == 1;
}

}  // namespace

MemoryPlan plan_memory(Schedule& schedule, std::span<const std::size_t> scratch_bytes) {
  const std::vector<std::size_t> last = last_uses(schedule);
  std::vector<bool> holds_memory(schedule.buffers.size());
  ArenaLayout arena;
  MemoryPlan plan{};
  for (std::size_t i = 0; i < schedule.calls.size(); ++i) {
    const Schedule::Call& call = schedule.calls[i];
    const auto dies_here = [&](std::size_t id) {
      return id != Schedule::none && holds_memory[id] && last[id] == i;
    };
    const auto take_over_input = [&](Schedule::Buffer& result) {
      for (std::size_t k = 0; k < call.inputs.size(); ++k) {
        const std::size_t id = call.inputs[k];
        if (!dies_here(id) || schedule.buffers[id].bytes != result.bytes || !may_overwrite(call, k))
          continue;
        result.index = schedule.buffers[id].index;
        holds_memory[id] = false;
        return true;
      }
      return false;
    };
    for (const std::size_t id : call.outputs) {
      Schedule::Buffer& result = schedule.buffers[id];
      if (result.place != Schedule::Buffer::Place::arena) continue;
      if (id != call.outputs[0] || !take_over_input(result))
        result.index = arena.allocate(result.bytes);
      holds_memory[id] = true;
    }
    plan.scratch.push_back(scratch_bytes[i] == 0 ? 0 : arena.allocate(scratch_bytes[i]));
    if (scratch_bytes[i] > 0) arena.release(plan.scratch.back(), scratch_bytes[i]);
    for (const auto* ids : {&call.inputs, &call.outputs}) {
      for (const std::size_t id : *ids) {
        if (!dies_here(id)) continue;
        arena.release(schedule.buffers[id].index, schedule.buffers[id].bytes);
        holds_memory[id] = false;
      }
    }
  }
  plan.arena_bytes = arena.size();
  return plan;
}

}  // namespace pullback
