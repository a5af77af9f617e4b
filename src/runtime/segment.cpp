#include "runtime/segment.hpp"

#include <algorithm>
#include <cstring>

#include "core/memory.hpp"
#include "graph/build.hpp"
#include "graph/format.hpp"
#include "passes/legalize.hpp"
#include "runtime/program.hpp"

namespace pullback {
namespace {

std::string listed_types(std::span<const Var> variables) {
  std::string text;
  for (const Var each : variables)
    text += (text.empty() ? "" : ", ") + (each ? to_string(each.type()) : "none");
  return text;
}

// All-ones bytes are a NaN in every floating-point dtype.
Kernel poisoned(Kernel kernel, const Node& node, std::size_t scratch_bytes) {
  std::vector<std::size_t> sizes;
  for (const Var output : node.outputs())
    sizes.push_back(dense_bytes(output.dtype(), to_ints(output.shape())));
  return [=, kernel = std::move(kernel), inputs = node.inputs().size()](const Buffers& buffers) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const bool in_place =
          std::count(buffers.inputs, buffers.inputs + inputs, buffers.outputs[i]) > 0;
      if (!in_place) std::fill_n(buffers.output<std::uint8_t>(i), sizes[i], 0xff);
    }
    std::fill_n(buffers.scratch, scratch_bytes, std::byte{0xff});
    kernel(buffers);
  };
}

}  // namespace

Segment::Segment(const Graph& graph, std::span<const Var> outputs,
                 const std::vector<bool>& invariant_inputs, const InterpreterOptions& options) {
  Schedule schedule = make_schedule(graph, outputs, invariant_inputs, options.optimize);
  prologue_ = schedule.prologue;
  std::vector<std::size_t> scratch_bytes(schedule.calls.size());
  std::size_t pointer_count = outputs.size();
  for (const Schedule::Call& call : schedule.calls) {
    steps_.push_back(bind(call, options, scratch_bytes[steps_.size()]));
    pointer_count += call.inputs.size() + call.outputs.size();
  }
  const MemoryPlan memory = plan_memory(schedule, scratch_bytes);
  arena_bytes_ = memory.arena_bytes;
  arena_ = allocate_aligned(arena_bytes_);

  // Steps point into the table, so it must not move.
  pointers_.reserve(pointer_count);
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Schedule::Call& call = schedule.calls[i];
    void* const* first = pointers_.data() + pointers_.size();
    steps_[i].buffers = {first, first + call.inputs.size(), arena_.get() + memory.scratch[i]};
    for (const std::size_t id : call.inputs) add_pointer(schedule, id);
    for (const std::size_t id : call.outputs) add_pointer(schedule, id);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs_.push_back({outputs[i].dtype(), to_ints(outputs[i].shape())});
    const Schedule::Buffer& buffer = schedule.buffers[schedule.outputs[i]];
    if (buffer.bytes == 0 || (buffer.place == Schedule::Buffer::Place::output && buffer.index == i))
      continue;
    final_copies_.push_back({add_pointer(schedule, schedule.outputs[i]), i, buffer.bytes});
  }
}

Segment::Step Segment::bind(const Schedule::Call& call, const InterpreterOptions& options,
                            std::size_t& scratch_bytes) {
  const Node& node = call.node;
  Step step{[](const Buffers&) {}, {}, {node.op().name, label(node)}};
  std::vector<Loop> loops;
  for (const Node& fused : call.epilogue) {
    loops.push_back(fused.op().loop(fused));
    step.call.op += "+" + fused.op().name;
  }
  Epilogue epilogue;
  if (!loops.empty()) {
    epilogue = Epilogue([loops](void* values, std::int64_t count) {
      for (const Loop loop : loops) loop(&values, values, count);
    });
  }
  step.call.types =
      fmt::format("({}) -> {}", listed_types(node.inputs()), listed_types(node.outputs()));
  for (const std::span<const Var> operands : {node.inputs(), node.outputs()}) {
    for (const Var each : operands)
      step.call.bytes += each ? dense_bytes(each.dtype(), to_ints(each.shape())) : 0;
  }
  if (std::ranges::all_of(node.outputs(),
                          [](Var output) { return element_count(output.shape()) == 0; }))
    return step;

  Binding binding = Access::binding(node, options.threads, std::move(epilogue),
                                    [&](const Graph& body) { return compile_body(body, options); });
  step.kernel = with_context([&] { return step.call.node + ": " + step.call.op; },
                             [&] { return bind_kernel(binding); });
  scratch_bytes = Access::scratch_bytes(binding);
  step.call.flops = Access::flops(binding);
  if (options.poison_memory) step.kernel = poisoned(std::move(step.kernel), node, scratch_bytes);
  if (options.observer) {
    step.kernel = [kernel = step.kernel, call = step.call,
                   observer = options.observer](const Buffers& buffers) {
      const auto start = std::chrono::steady_clock::now();
      kernel(buffers);
      observer(call, std::chrono::steady_clock::now() - start);
    };
  }
  return step;
}

std::size_t Segment::add_pointer(const Schedule& schedule, std::size_t buffer) {
  const std::size_t slot = pointers_.size();
  void*& pointer = pointers_.emplace_back();
  if (buffer == Schedule::none) return slot;
  const Schedule::Buffer& source = schedule.buffers[buffer];
  switch (source.place) {
    using enum Schedule::Buffer::Place;
    case arena: pointer = arena_.get() + source.index; break;
    case input: input_patches_.push_back({slot, source.index}); break;
    case output: output_patches_.push_back({slot, source.index}); break;
    case constant: pointer = const_cast<void*>(constants_.emplace_back(source.value).data()); break;
  }
  return slot;
}

void Segment::run(const void* const* inputs, void* const* outputs, std::uint64_t weights) {
  // Only an absent input is null to a kernel, but an empty tensor may have no memory.
  for (const auto [slot, position] : input_patches_) {
    pointers_[slot] =
        inputs[position] != nullptr ? const_cast<void*>(inputs[position]) : arena_.get();
  }
  for (const auto [slot, position] : output_patches_) pointers_[slot] = outputs[position];

  std::size_t next = std::exchange(prologue_weights_, std::nullopt) == weights ? prologue_ : 0;
  with_context([&] { return steps_[next].call.node + ": " + steps_[next].call.op; },
               [&] {
                 for (; next < steps_.size(); ++next) steps_[next].kernel(steps_[next].buffers);
               });
  prologue_weights_ = weights;
  for (const auto [slot, position, bytes] : final_copies_)
    std::memcpy(outputs[position], pointers_[slot], bytes);
}

std::string Segment::describe() const {
  std::string text;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    text += fmt::format("{}{}{}  for {}\n", i < prologue_ ? "once: " : "", step.call.op,
                        step.call.types, step.call.node);
  }
  return text;
}

}  // namespace pullback
