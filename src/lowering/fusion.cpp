// Fusion. Going backwards, an operation joins the call that is the first to read its result, if
// that is a pass of loops over as many elements. Every other reader comes later still, so this
// cannot make a cycle, and it takes linear time.
#include <algorithm>

#include "kernels/fusion/elementwise_program.hpp"
#include "lowering/schedule.hpp"

namespace pullback {
namespace {

using Operation = Schedule::Operation;

bool is_loop(const Operation& operation) { return !operation.node.op().kernel; }

class Fuser {
 public:
  Fuser(Schedule& schedule, std::size_t operations)
      : schedule_(schedule), groups_(operations), readers_(schedule.buffers.size()) {
    for (const std::size_t id : schedule.outputs) readers_[id].last = Schedule::none;
  }

  // All later operations have been added.
  void add(Operation operation, std::size_t own_group, bool replaces, bool fuse) {
    const std::size_t first_reader = readers_[operation.outputs[0]].first;
    const bool joins = fuse && first_reader != Schedule::none && first_reader % 2 == 1 &&
                       accepts(groups_[first_reader / 2], operation);
    const std::size_t index = joins ? first_reader / 2 : own_group;
    const std::size_t time = 2 * index + (is_loop(operation) ? 1 : 0);
    for (const std::size_t id : operation.inputs) {
      if (id != Schedule::none)
        readers_[id] = {std::min(readers_[id].first, time), std::max(readers_[id].last, time)};
    }
    Group& group = groups_[index];
    if (is_loop(operation)) {
      group.operands = operands_with(group, operation);
      group.broadcasts += broadcasts_of(operation);
      group.replaces = group.replaces || replaces;
      group.call.loops.push_back(std::move(operation));
    } else {
      group.call.kernel = std::move(operation);
    }
  }

  void finish() {
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      Schedule::Call& call = groups_[index].call;
      if (!call.kernel && call.loops.empty()) continue;
      std::ranges::reverse(call.loops);
      list_buffers(call, 2 * index + 1);
      list_overwrites(call);
      schedule_.calls.push_back(std::move(call));
    }
  }

 private:
  struct Group {
    Schedule::Call call;
    // The buffers that its loops read and do not write.
    std::vector<std::size_t> operands;
    std::size_t broadcasts = 0;
    bool replaces = false;
  };
  // When a buffer is read: the kernel of group i runs at 2i, and its loops at 2i + 1.
  struct Readers {
    std::size_t first = Schedule::none, last = 0;
  };

  std::size_t elements(std::size_t id) const {
    const Schedule::Buffer& buffer = schedule_.buffers[id];
    return buffer.bytes / size_of(buffer.variable.dtype());
  }

  // Whether an element-wise result can lie where the other buffer does.
  bool is_alike(std::size_t a, std::size_t b) const {
    return schedule_.buffers[a].bytes == schedule_.buffers[b].bytes && elements(a) == elements(b);
  }

  std::size_t broadcasts_of(const Operation& loop) const {
    return std::ranges::count_if(loop.inputs, [&](std::size_t id) {
      return id != Schedule::none && elements(id) != elements(loop.outputs[0]);
    });
  }

  static std::vector<std::size_t> operands_with(const Group& group, const Operation& loop) {
    std::vector<std::size_t> operands = group.operands;
    std::erase(operands, loop.outputs[0]);
    for (const std::size_t id : loop.inputs) {
      if (id != Schedule::none && std::ranges::count(operands, id) == 0) operands.push_back(id);
    }
    return operands;
  }

  bool accepts(const Group& group, const Operation& operation) const {
    using Formula = kernels::ElementwiseFormula;
    // Operands stay alive until the pass, and each is a stream through the cache.
    constexpr std::size_t most_operands = 20;
    const std::size_t result = operation.outputs[0];
    const std::size_t last_result = group.call.loops.front().outputs[0];
    if (elements(result) != elements(last_result) ||
        schedule_.buffers[result].invariant != schedule_.buffers[last_result].invariant)
      return false;
    if (!is_loop(operation)) {
      return operation.node.op().traits.epilogue && operation.outputs.size() == 1 &&
             !group.call.kernel && !group.replaces;
    }
    return group.call.loops.size() < Formula::most_instructions &&
           group.broadcasts + broadcasts_of(operation) <= Formula::most_broadcasts &&
           operands_with(group, operation).size() <= most_operands;
  }

  // Whether the loop that computes `result` may write over `operand`: no later one reads that.
  bool may_follow(const Schedule::Call& call, std::size_t result, std::size_t operand) const {
    const auto writer = std::ranges::find(call.loops, result,
                                          [](const Operation& loop) { return loop.outputs[0]; });
    return is_alike(result, operand) &&
           std::none_of(writer + 1, call.loops.end(), [&](const Operation& loop) {
             return std::ranges::count(loop.inputs, operand) > 0;
           });
  }

  void list_buffers(Schedule::Call& call, std::size_t time) {
    for (const Operation& loop : call.loops) {
      const std::size_t result = loop.outputs[0];
      if (readers_[result].last == time) {
        schedule_.buffers[result].place = Schedule::Buffer::Place::fused;
      } else {
        call.outputs.push_back(result);
      }
    }
    std::vector<std::size_t> operands = groups_[time / 2].operands;
    if (call.kernel) {
      call.inputs = call.kernel->inputs;
      const std::size_t raw = call.kernel->outputs[0];
      std::erase(operands, raw);
      const auto heir = std::ranges::find_if(call.outputs, [&](std::size_t result) {
        return readers_[raw].last == time && may_follow(call, result, raw);
      });
      if (heir != call.outputs.end()) {
        schedule_.buffers[raw].place = Schedule::Buffer::Place::fused;
        std::iter_swap(call.outputs.begin(), heir);
      } else {
        call.outputs.insert(call.outputs.begin(), call.kernel->outputs.begin(),
                            call.kernel->outputs.end());
      }
    }
    call.inputs.insert(call.inputs.end(), operands.begin(), operands.end());
  }

  void list_overwrites(Schedule::Call& call) const {
    const std::size_t kernel_inputs = call.kernel ? call.kernel->inputs.size() : 0;
    const std::size_t kernel_outputs = call.kernel ? call.kernel->outputs.size() : 0;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const std::size_t input = call.inputs[i];
      if (input == Schedule::none || std::ranges::count(call.inputs, input) > 1) continue;
      if (i < kernel_inputs) {
        const Traits& traits = call.kernel->node.op().traits;
        const bool same_bytes =
            schedule_.buffers[input].bytes == schedule_.buffers[call.outputs[0]].bytes;
        if (traits.elementwise ? is_alike(input, call.outputs[0])
                               : traits.in_place == i && same_bytes)
          call.overwrites.emplace_back(call.outputs[0], input);
        continue;
      }
      for (const std::size_t result : std::span(call.outputs).subspan(kernel_outputs)) {
        if (may_follow(call, result, input)) call.overwrites.emplace_back(result, input);
      }
    }
  }

  Schedule& schedule_;
  // Each has the position of its last operation.
  std::vector<Group> groups_;
  std::vector<Readers> readers_;
};

}  // namespace

void form_calls(Schedule& schedule, std::vector<Operation> operations,
                const std::vector<bool>& replaces, bool fuse) {
  Fuser fuser(schedule, operations.size());
  for (std::size_t i = operations.size(); i-- > 0;) {
    const bool is_replacement = replaces[operations[i].outputs[0]];
    fuser.add(std::move(operations[i]), i, is_replacement, fuse);
  }
  fuser.finish();
}

}  // namespace pullback
