#include "runtime/segment.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "lowering/loops/control.hpp"
#include "runtime/arena_guard.hpp"
#include "runtime/bound_call.hpp"
#include "runtime/registers/bound_control.hpp"

namespace pullback {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): the limit on nesting bounds it.
void add_lines(std::string& text, const KernelCall& call, std::size_t depth) {
  text += call.op + call.types + (call.node.empty() ? "" : "  for " + call.node) + "\n";
  for (const KernelCall& inner : call.body)
    add_lines(text.append(2 * depth, ' '), inner, depth + 1);
}

}  // namespace

Segment::Segment(const Graph& graph, std::span<const Var> outputs,
                 std::span<const Replacement> replacements, const PlanContext& context)
    : derived_(context.derived) {
  Schedule schedule = make_schedule(graph, outputs, replacements, context.options.optimize);
  first_overwriting_ = schedule.calls.size() - schedule.overwriting;
  // Steps and their epilogues point into the table, so it must not move.
  std::size_t pointer_count = outputs.size();
  for (const Schedule::Call& call : schedule.calls)
    pointer_count += call.inputs.size() + call.outputs.size();
  pointers_.reserve(pointer_count);

  // Binding builds tables that grow with the tensors, so a plan that cannot fit is refused first.
  std::vector<std::size_t> scratch_bytes(schedule.calls.size());
  check_memory(plan_memory(schedule, scratch_bytes).arena_bytes);
  scratch_bytes.clear();
  void* const* table = pointers_.data();
  for (const Schedule::Call& call : schedule.calls) {
    const Buffers buffers = {table, table + call.inputs.size(), nullptr};
    table += call.inputs.size() + call.outputs.size();
    const auto control = call.kernel ? control_of(call.kernel->node) : nullptr;
    has_bodies_ |= control && control->kind != Control::Kind::block;
    auto [bound, held] = control
                             ? bind_control(call.kernel->node, context.options)
                             : BoundControl{bind_call(schedule, call, buffers, context.options)};
    held_bytes_ += held;
    steps_.push_back({std::move(bound.kernel), buffers});
    descriptions_.push_back(std::move(bound.description));
    scratch_bytes.push_back(bound.scratch_bytes);
  }
  const MemoryPlan memory = plan_memory(schedule, scratch_bytes);
  arena_.emplace(context.arena, memory.arena_bytes);
  const std::vector<void*> derived = plan_prologue(schedule);

  const auto point_to = [&](std::size_t id) {
    if (id == Schedule::none) {
      pointers_.push_back(nullptr);
    } else {
      add_pointer(schedule.buffers[id], derived[id]);
    }
  };
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    steps_[i].scratch_offset = memory.scratch[i];
    std::ranges::for_each(schedule.calls[i].inputs, point_to);
    std::ranges::for_each(schedule.calls[i].outputs, point_to);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs_.push_back({outputs[i].dtype(), to_ints(outputs[i].shape()), schedule.in_place[i]});
    const Schedule::Buffer& buffer = schedule.buffers[schedule.outputs[i]];
    if (buffer.bytes == 0 || (buffer.place == Schedule::Buffer::Place::output && buffer.index == i))
      continue;
    final_copies_.push_back(
        {pointers_.size(), i, buffer.bytes, buffer.place == Schedule::Buffer::Place::arena});
    point_to(schedule.outputs[i]);
  }
  if constexpr (guards_arenas) guard_arena(schedule, memory, scratch_bytes);
}

// From here on, each step may touch only its own buffers.
void Segment::guard_arena(const Schedule& schedule, const MemoryPlan& memory,
                          std::span<const std::size_t> scratch_bytes) {
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    std::vector<ArenaPart> parts = {{memory.scratch[i], scratch_bytes[i]}};
    for (const auto* ids : {&schedule.calls[i].inputs, &schedule.calls[i].outputs}) {
      for (const std::size_t id : *ids) {
        if (id == Schedule::none || schedule.buffers[id].place != Schedule::Buffer::Place::arena)
          continue;
        parts.push_back({schedule.buffers[id].index, schedule.buffers[id].bytes});
      }
    }
    steps_[i].kernel = confined(std::move(steps_[i].kernel), memory.scratch[i], std::move(parts));
  }
}

// Gives the memory of each derived buffer.
std::vector<void*> Segment::plan_prologue(const Schedule& schedule) {
  std::vector<void*> memory(schedule.buffers.size());
  if (schedule.prologue == 0) return memory;
  prologue_weights_ = detail::prologue_weights(schedule);
  std::unordered_map<std::size_t, std::size_t> step_of;
  for (const auto& value : derived_->find(schedule)) {
    const Schedule::Call& call = schedule.calls[prologue_.size()];
    PrologueStep step{value};
    for (const std::size_t id : call.inputs) {
      if (step_of.contains(id)) step.sources.push_back(step_of[id]);
    }
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      if (value) {
        memory[call.outputs[i]] = value->results[i].get();
      } else {
        step_of[call.outputs[i]] = prologue_.size();
      }
    }
    prologue_.push_back(std::move(step));
  }
  return memory;
}

void Segment::add_pointer(const Schedule::Buffer& buffer, void* derived_memory) {
  const std::size_t slot = pointers_.size();
  void*& pointer = pointers_.emplace_back();
  switch (buffer.place) {
    using enum Schedule::Buffer::Place;
    case arena: arena_patches_.push_back({slot, buffer.index}); break;
    case input: input_patches_.push_back({slot, buffer.index}); break;
    case output: output_patches_.push_back({slot, buffer.index}); break;
    case constant:
      pointer = const_cast<void*>(constants_.emplace_back(buffer.variable.value()).data());
      break;
    case derived: pointer = derived_memory; break;
    case fused: break;
  }
}

void Segment::run_steps(std::size_t begin, std::size_t end) {
  with_context([&] { return descriptions_[begin].node + ": " + descriptions_[begin].op; },
               [&] {
                 for (; begin < end; ++begin) {
                   if (begin <= first_overwriting_) TimeLimit::check();
                   steps_[begin].kernel(steps_[begin].buffers);
                 }
               });
}

// Computes the values that no plan has computed for the present weights.
void Segment::run_prologue() {
  const std::uint64_t version = detail::version_of(prologue_weights_);
  if (prologue_version_ == version) return;
  const std::scoped_lock lock(derived_->mutex());
  const auto is_stale = [](const detail::DerivedValue& value) {
    return value.version != detail::version_of(value.weights);
  };
  for (PrologueStep& step : prologue_) step.is_due = step.value && is_stale(*step.value);
  for (const PrologueStep& step : std::views::reverse(prologue_)) {
    if (!step.is_due) continue;
    for (const std::size_t source : step.sources) prologue_[source].is_due = true;
  }
  for (std::size_t i = 0; i < prologue_.size(); ++i) {
    if (!prologue_[i].is_due) continue;
    run_steps(i, i + 1);
    if (const auto& value = prologue_[i].value) value->version = detail::version_of(value->weights);
  }
  prologue_version_ = version;
}

void Segment::move_to(std::byte* arena) {
  base_ = arena;
  for (const auto [slot, offset] : arena_patches_) pointers_[slot] = base_ + offset;
  for (Step& step : steps_) step.buffers.scratch = base_ + step.scratch_offset;
}

void Segment::run(const void* const* inputs, void* const* outputs) {
  const SharedArena::Lease arena(*arena_);
  if (arena.data() != base_) move_to(arena.data());
  // Only an absent input is null to a kernel, but an empty tensor may have no memory.
  for (const auto [slot, position] : input_patches_) {
    pointers_[slot] = inputs[position] != nullptr ? const_cast<void*>(inputs[position]) : base_;
  }
  for (const auto [slot, position] : output_patches_) pointers_[slot] = outputs[position];

  if (!prologue_.empty()) run_prologue();
  run_steps(prologue_.size(), steps_.size());
  for (const auto [slot, position, bytes, is_in_arena] : final_copies_) {
    const std::span source(static_cast<const std::byte*>(pointers_[slot]), bytes);
    if (guards_arenas && is_in_arena) allow(source);
    std::memcpy(outputs[position], source.data(), bytes);
    if (guards_arenas && is_in_arena) forbid(source);
  }
}

std::size_t Segment::footprint() const {
  constexpr std::size_t usual_step_bytes = 4096;
  std::size_t bytes = held_bytes_ + steps_.size() * usual_step_bytes;
  for (const Tensor& constant : constants_) bytes += constant.byte_size();
  return bytes;
}

std::span<const KernelCall> Segment::calls() const {
  return std::span(descriptions_).subspan(prologue_.size());
}

std::string Segment::describe() const {
  std::string text;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    add_lines(text.append(i < prologue_.size() ? "once: " : ""), descriptions_[i], 1);
  }
  return text;
}

}  // namespace pullback
