// Which buffers a call has, and which of them may be the same memory.
#include <algorithm>

#include "lowering/fusion/formulas.hpp"
#include "lowering/schedule.hpp"

namespace pullback {
namespace {

// Whether an element-wise result can lie where the other buffer does.
bool is_alike(const Schedule& schedule, std::size_t a, std::size_t b) {
  return schedule.buffers[a].bytes == schedule.buffers[b].bytes &&
         schedule.elements(a) == schedule.elements(b);
}

// Whether the pass may write `result` over `operand`: it reads each element of that only for its
// own index, by a loop that does not come after the result's.
bool may_follow(const Schedule& schedule, const Schedule::Call& call, std::size_t result,
                std::size_t operand) {
  if (!is_alike(schedule, result, operand) || schedule.elements(result) != call.pass.count() ||
      !call.pass.reads_in_step(operand))
    return false;
  bool is_written = false;
  for (const auto& [node, inputs, outputs] : call.loops) {
    if ((is_written || node.op().kernel) && std::ranges::count(inputs, operand) > 0) return false;
    is_written = is_written || outputs[0] == result;
  }
  return true;
}

// With a fill, an operand may stand for a sum, and so be read later than its loop says. Folds may
// need the inputs twice.
bool may_work_in_place(const Schedule::Call& call) {
  const auto has_fill = [](const Region& region) {
    return std::ranges::count(region.terms, Region::Term::Kind::filled, &Region::Term::kind) > 0;
  };
  return std::ranges::none_of(call.pass.regions(), has_fill) && folds_of(call).empty() &&
         !call.pass.is_bridged();
}

void list_overwrites(const Schedule& schedule, Schedule::Call& call, bool in_place) {
  const std::size_t kernel_inputs = call.kernel ? call.kernel->inputs.size() : 0;
  const std::size_t kernel_outputs = call.kernel ? call.kernel->outputs.size() : 0;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const std::size_t input = call.inputs[i];
    if (input == Schedule::none) continue;
    if (i < kernel_inputs) {
      const Traits& traits = call.kernel->node.op().traits;
      const bool same_bytes =
          schedule.buffers[input].bytes == schedule.buffers[call.outputs[0]].bytes;
      if ((traits.elementwise ? is_alike(schedule, input, call.outputs[0])
                              : traits.in_place == i && same_bytes) &&
          std::ranges::count(call.inputs, input) == 1)
        call.overwrites.emplace_back(call.outputs[0], input);
    } else if (in_place && std::ranges::count(call.inputs, input) == 1) {
      for (const std::size_t result : std::span(call.outputs).subspan(kernel_outputs)) {
        if (may_follow(schedule, call, result, input)) call.overwrites.emplace_back(result, input);
      }
    }
  }
}

}  // namespace

void list_buffers(Schedule& schedule, Schedule::Call& call, bool keeps_kernel_result) {
  const bool in_place = may_work_in_place(call);
  std::vector<std::size_t> operands = call.pass.sources();
  if (call.kernel) {
    call.inputs = call.kernel->inputs;
    const std::size_t raw = call.kernel->outputs[0];
    std::erase(operands, raw);
    const auto heir = std::ranges::find_if(call.outputs, [&](std::size_t result) {
      return in_place && !keeps_kernel_result && may_follow(schedule, call, result, raw);
    });
    if (heir != call.outputs.end()) {
      schedule.buffers[raw].place = Schedule::Buffer::Place::fused;
      std::iter_swap(call.outputs.begin(), heir);
    } else {
      call.outputs.insert(call.outputs.begin(), call.kernel->outputs.begin(),
                          call.kernel->outputs.end());
    }
  }
  call.inputs.insert(call.inputs.end(), operands.begin(), operands.end());
  list_overwrites(schedule, call, in_place);
}

}  // namespace pullback
