#include <algorithm>

#include "lowering/schedule.hpp"
#include "runtime/arena.hpp"

namespace pullback {
namespace {

// The last call that touches each buffer; `none` for those that must outlive a run.
std::vector<std::size_t> last_uses(const Schedule& schedule) {
  std::vector<std::size_t> last(schedule.buffers.size());
  for (std::size_t i = 0; i < schedule.calls.size(); ++i) {
    for (const std::size_t id : schedule.calls[i].outputs) last[id] = i;
    for (const std::size_t id : schedule.calls[i].inputs) {
      if (id != Schedule::none) last[id] = i;
    }
  }
  for (const std::size_t id : schedule.outputs) last[id] = Schedule::none;
  return last;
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
    const auto take_over_input = [&](std::size_t result) {
      for (const auto& [output, input] : call.overwrites) {
        if (output != result || !dies_here(input)) continue;
        schedule.buffers[result].index = schedule.buffers[input].index;
        holds_memory[input] = false;
        return true;
      }
      return false;
    };
    for (const std::size_t id : call.outputs) {
      Schedule::Buffer& result = schedule.buffers[id];
      if (result.place != Schedule::Buffer::Place::arena) continue;
      if (!take_over_input(id)) result.index = arena.allocate(result.bytes);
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
