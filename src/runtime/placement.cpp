#include "runtime/arena.hpp"
#include "runtime/listing.hpp"

namespace pullback {
namespace {

// The last call that touches each buffer; null for those that must outlive a run.
std::vector<const Listing::Call*> last_uses(const Listing& listing) {
  std::vector<const Listing::Call*> last(listing.buffers.size());
  for (const auto* calls : {&listing.prologue, &listing.calls}) {
    for (const Listing::Call& call : *calls) {
      for (const std::size_t id : listing.buffers_of(call)) {
        if (id != Listing::none) last[id] = &call;
      }
    }
  }
  for (const std::size_t id : listing.outputs) last[id] = nullptr;
  return last;
}

}  // namespace

std::size_t place_in_arena(Listing& listing) {
  const std::vector<const Listing::Call*> last = last_uses(listing);
  std::vector<bool> holds_memory(listing.buffers.size());
  ArenaLayout arena;
  const auto place = [&](Listing::Call& call) {
    const auto dies_here = [&](std::size_t id) {
      return id != Listing::none && holds_memory[id] && last[id] == &call;
    };
    const auto take_over_input = [&](std::size_t result) {
      for (const auto& [output, position] : call.bound->overwrites) {
        const std::size_t input = listing.buffers_of(call)[position];
        if (!dies_here(input) || !listing.may_overwrite(call, result, input)) continue;
        listing.buffers[result].index = listing.buffers[input].index;
        holds_memory[input] = false;
        return true;
      }
      return false;
    };
    for (const std::size_t id : listing.outputs_of(call)) {
      Listing::Buffer& result = listing.buffers[id];
      if (result.place != Listing::Place::arena) continue;
      if (!take_over_input(id)) result.index = arena.allocate(result.bytes);
      holds_memory[id] = true;
    }
    if (const std::size_t bytes = call.bound->scratch_bytes; bytes > 0) {
      call.scratch_offset = arena.allocate(bytes);
      arena.release(call.scratch_offset, bytes);
    }
    for (const std::size_t id : listing.buffers_of(call)) {
      if (!dies_here(id)) continue;
      arena.release(listing.buffers[id].index, listing.buffers[id].bytes);
      holds_memory[id] = false;
    }
  };
  for (Listing::Call& call : listing.prologue) place(call);
  for (Listing::Call& call : listing.calls) place(call);
  return arena.size();
}

}  // namespace pullback
