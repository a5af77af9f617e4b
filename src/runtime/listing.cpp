#include "runtime/listing.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

namespace pullback {

// Two inputs of a routine may have turned out to be one buffer.
bool Listing::may_overwrite(const Call& call, std::size_t output, std::size_t input) const {
  const std::span<const std::size_t> own = buffers_of(call);
  return std::ranges::any_of(call.bound->overwrites,
                             [&](const auto& pair) {
                               return own[pair.first] == output && own[pair.second] == input;
                             }) &&
         std::ranges::count(inputs_of(call), input) == 1;
}

std::size_t Listing::add(const Buffer& buffer) {
  buffers.push_back(buffer);
  return buffers.size() - 1;
}

std::vector<std::size_t> Listing::add(const BoundRoutine& routine, std::size_t use,
                                      const Outline::Part& part,
                                      std::span<const std::size_t> inputs) {
  std::vector<std::size_t> ids(routine.buffers.size(), none);
  const auto linked = [&](std::size_t local) {
    if (local == none) return none;
    const auto& [place, bytes, index, invariant] = routine.buffers[local];
    if (place == Place::input) return inputs[index];
    if (ids[local] == none) {
      ids[local] =
          add({place, bytes, 0,
               place == Place::constant ? routine.constants[index].data() : nullptr, invariant});
    }
    return ids[local];
  };
  for (std::size_t i = 0; i < routine.calls.size(); ++i) {
    Call& call = (i < routine.prologue ? prologue : calls)
                     .emplace_back(Call{&routine.calls[i], &part, operands.size()});
    for (const std::size_t local : call.bound->buffers) operands.push_back(linked(local));
    if (i < routine.prologue) call.value = routine.uses[use].values[i].get();
    for (std::size_t k = 0; call.value != nullptr && k < call.value->results.size(); ++k)
      buffers[outputs_of(call)[k]].memory = call.value->results[k].get();
  }
  if (routine.prologue > 0) {
    const Weights& own = routine.uses[use].weights;
    weights.insert(weights.end(), own.begin(), own.end());
  }
  std::vector<std::size_t> results;
  results.reserve(routine.results.size());
  for (const BoundRoutine::Result& result : routine.results)
    results.push_back(linked(result.buffer));
  return results;
}

void Listing::add_output(std::size_t buffer) {
  if (Buffer& result = buffers[buffer]; result.place == Place::arena && !result.invariant) {
    result.place = Place::output;
    result.index = outputs.size();
  }
  outputs.push_back(buffer);
  in_place.push_back(false);
}

void Listing::defer(std::span<const Replacement> replacements) {
  if (replacements.empty()) return;
  // By buffer: the input that it is the next value of.
  std::vector<std::size_t> replaced(buffers.size(), none);
  for (const auto [output, input] : replacements) {
    const Buffer& next = buffers[outputs[output]];
    if (next.place == Place::output && next.index == output) replaced[outputs[output]] = input;
  }
  std::vector<bool> read_in_run(buffers.size()), read_at_end(buffers.size());
  for (const std::size_t id : outputs) read_at_end[id] = true;
  // A scatter cannot fail at the places that a gather has read.
  std::set<std::tuple<std::size_t, std::size_t, std::int64_t, std::int64_t>> gathered;
  const auto places_of = [&](const Call& call) {
    return std::tuple(inputs_of(call)[0], inputs_of(call)[1], call.bound->places->axis,
                      call.bound->places->extent);
  };
  for (const Call& call : calls) {
    if (call.bound->places && !call.bound->places->is_scatter) gathered.insert(places_of(call));
  }
  const auto may_fail = [&](const Call& call) {
    const auto& places = call.bound->places;
    return call.bound->may_fail &&
           !(places && places->is_scatter && gathered.contains(places_of(call)));
  };
  const auto replaces_in_place = [&](const Call& call) {
    const auto is_read_in_run = [&](std::size_t id) { return bool(read_in_run[id]); };
    if (may_fail(call) || std::ranges::any_of(outputs_of(call), is_read_in_run)) return false;
    bool any = false;
    for (const std::size_t next : outputs_of(call)) {
      const std::size_t old = replaced[next];
      if (old == none || read_at_end[old]) continue;
      if (std::ranges::count(inputs_of(call), old) > 0 && !may_overwrite(call, next, old)) continue;
      in_place[buffers[next].index] = any = true;
    }
    return any;
  };
  // A call is known by its first output.
  std::vector<bool> is_deferred(buffers.size());
  for (const Call& call : std::views::reverse(calls)) {
    const bool deferred = replaces_in_place(call);
    is_deferred[outputs_of(call)[0]] = deferred;
    for (const std::size_t id : inputs_of(call)) {
      if (id != none) (deferred ? read_at_end : read_in_run)[id] = true;
    }
  }
  overwriting = std::ranges::stable_partition(calls, [&](const Call& call) {
                  return !is_deferred[outputs_of(call)[0]];
                }).size();
}

}  // namespace pullback
