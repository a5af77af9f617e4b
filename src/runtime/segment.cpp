#include "runtime/segment.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <unordered_map>

#include "core/fail.hpp"
#include "pullback/limits.hpp"
#include "runtime/arena_guard.hpp"

namespace pullback {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): the limit on nesting bounds it.
void add_lines(std::string& text, const KernelCall& call, std::size_t depth) {
  text += call.op + call.types + (call.node.empty() ? "" : "  for " + call.node) + "\n";
  for (const KernelCall& inner : call.body)
    add_lines(text.append(2 * depth, ' '), inner, depth + 1);
}

Kernel observed(const Kernel& kernel, KernelCall description, const KernelObserver& observer) {
  return [&kernel, description = std::move(description), observer](const Buffers& buffers) {
    const auto start = std::chrono::steady_clock::now();
    kernel(buffers);
    observer(description, std::chrono::steady_clock::now() - start);
  };
}

// It may touch only its own buffers.
Kernel guarded(const Kernel& kernel, const Listing& listing, const Listing::Call& call) {
  std::vector<ArenaPart> parts = {{call.scratch_offset, call.bound->scratch_bytes}};
  for (const std::size_t id : listing.buffers_of(call)) {
    if (id != Listing::none && listing.buffers[id].place == Listing::Place::arena)
      parts.push_back({listing.buffers[id].index, listing.buffers[id].bytes});
  }
  return confined([&kernel](const Buffers& buffers) { kernel(buffers); }, call.scratch_offset,
                  std::move(parts));
}

}  // namespace

Segment::Segment(Listing listing, const Outline& outline, const PlanContext& context)
    : outline_(outline),
      arena_(context.arena, place_in_arena(listing)),
      first_overwriting_(listing.prologue.size() + listing.calls.size() - listing.overwriting),
      in_place_(std::move(listing.in_place)),
      derived_(context.derived),
      prologue_weights_(std::move(listing.weights)) {
  // Steps point into the table, so it must not move.
  pointers_.reserve(listing.operands.size() + listing.outputs.size());
  steps_.reserve(listing.prologue.size() + listing.calls.size());
  for (const auto* calls : {&listing.prologue, &listing.calls}) {
    for (const Listing::Call& call : *calls) add_step(listing, call, context.options.observer);
  }
  plan_prologue(listing);
  for (std::size_t i = 0; i < listing.outputs.size(); ++i) {
    const Listing::Buffer& buffer = listing.buffers[listing.outputs[i]];
    if (buffer.bytes == 0 || (buffer.place == Listing::Place::output && buffer.index == i))
      continue;
    final_copies_.push_back(
        {pointers_.size(), i, buffer.bytes, buffer.place == Listing::Place::arena});
    add_pointer(listing, listing.outputs[i]);
  }
}

KernelCall Segment::description_of(const Step& step) const {
  KernelCall description = step.call.bound->description;
  description.node = outline_.label_in(*step.call.part, description.node);
  return description;
}

void Segment::add_step(const Listing& listing, const Listing::Call& call,
                       const KernelObserver& observer) {
  void* const* const table = pointers_.data() + pointers_.size();
  for (const std::size_t id : listing.buffers_of(call)) add_pointer(listing, id);
  Step& step = steps_.emplace_back(
      Step{&call.bound->kernel, {table, table + call.bound->inputs, nullptr}, call});
  const auto is_empty = [&](std::size_t id) { return listing.buffers[id].bytes == 0; };
  if (observer && !call.bound->is_control &&
      !std::ranges::all_of(listing.outputs_of(call), is_empty))
    step.kernel = &wrapped_.emplace_back(observed(*step.kernel, description_of(step), observer));
  if constexpr (guards_arenas)
    step.kernel = &wrapped_.emplace_back(guarded(*step.kernel, listing, call));
}

void Segment::plan_prologue(const Listing& listing) {
  std::unordered_map<std::size_t, std::size_t> step_of;
  for (const Listing::Call& call : listing.prologue) {
    PrologueStep& step = prologue_.emplace_back();
    for (const std::size_t id : listing.inputs_of(call)) {
      if (step_of.contains(id)) step.sources.push_back(step_of[id]);
    }
    if (call.value != nullptr) continue;
    for (const std::size_t id : listing.outputs_of(call)) step_of[id] = prologue_.size() - 1;
  }
}

void Segment::add_pointer(const Listing& listing, std::size_t buffer) {
  const std::size_t slot = pointers_.size();
  void*& pointer = pointers_.emplace_back();
  if (buffer == Listing::none) return;
  switch (const Listing::Buffer& own = listing.buffers[buffer]; own.place) {
    using enum Schedule::Buffer::Place;
    case arena: arena_patches_.push_back({slot, own.index}); break;
    case input: input_patches_.push_back({slot, own.index}); break;
    case output: output_patches_.push_back({slot, own.index}); break;
    default: pointer = const_cast<void*>(own.memory);
  }
}

void Segment::run_steps(std::size_t begin, std::size_t end) {
  const auto place = [&] {
    const KernelCall call = description_of(steps_[begin]);
    return call.node + ": " + call.op;
  };
  with_context(place, [&] {
    for (; begin < end; ++begin) {
      if (begin <= first_overwriting_) TimeLimit::check();
      (*steps_[begin].kernel)(steps_[begin].buffers);
    }
  });
}

// Computes the values that no plan has computed for the present weights.
void Segment::run_prologue() {
  const std::uint64_t version = detail::version_of(prologue_weights_);
  if (prologue_version_ == version) return;
  const std::scoped_lock lock(derived_->mutex());
  for (std::size_t i = 0; i < prologue_.size(); ++i) {
    const detail::DerivedValue* const value = steps_[i].call.value;
    prologue_[i].is_due = value != nullptr && value->version != detail::version_of(value->weights);
  }
  for (const PrologueStep& step : std::views::reverse(prologue_)) {
    if (!step.is_due) continue;
    for (const std::size_t source : step.sources) prologue_[source].is_due = true;
  }
  for (std::size_t i = 0; i < prologue_.size(); ++i) {
    if (!prologue_[i].is_due) continue;
    run_steps(i, i + 1);
    if (auto* const value = steps_[i].call.value)
      value->version = detail::version_of(value->weights);
  }
  prologue_version_ = version;
}

void Segment::move_to(std::byte* arena) {
  base_ = arena;
  for (const auto [slot, offset] : arena_patches_) pointers_[slot] = base_ + offset;
  for (Step& step : steps_) step.buffers.scratch = base_ + step.call.scratch_offset;
}

void Segment::run(const void* const* inputs, void* const* outputs) {
  const SharedArena::Lease arena(arena_);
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
  return steps_.size() * sizeof(Step) + pointers_.size() * (sizeof(void*) + sizeof(Patch));
}

std::vector<KernelCall> Segment::calls() const {
  std::vector<KernelCall> all;
  for (const Step& step : std::span(steps_).subspan(prologue_.size()))
    all.push_back(description_of(step));
  return all;
}

std::string Segment::describe() const {
  std::string text;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    add_lines(text.append(i < prologue_.size() ? "once: " : ""), description_of(steps_[i]), 1);
  }
  return text;
}

}  // namespace pullback
