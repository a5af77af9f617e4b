// The calls up to the peak of memory are cut into stretches. What passes from one stretch to a
// later one is kept. The rest is dropped, and a call after the peak that needs it repeats what made
// it.
#include "runtime/recomputation.hpp"

#include <algorithm>
#include <numeric>

namespace pullback {
namespace {

class Recomputer {
 public:
  explicit Recomputer(const Listing& listing)
      : listing_(listing), lives_(listing.buffers.size()), waiting_(listing.calls.size()) {
    const std::size_t count = listing.calls.size();
    for (std::size_t i = 0; i < count; ++i) {
      for (const std::size_t id : listing.outputs_of(listing.calls[i])) lives_[id] = {i, i, i};
      for_each_input(i, [&](std::size_t id) { lives_[id].last = i; });
    }
    for (const std::size_t id : listing.outputs) lives_[id].made = none;
    std::vector<std::int64_t> change(count + 1);
    for (std::size_t id = 0; id < lives_.size(); ++id) {
      if (!is_intermediate(id)) continue;
      change[lives_[id].made] += static_cast<std::int64_t>(listing.buffers[id].bytes);
      change[lives_[id].last + 1] -= static_cast<std::int64_t>(listing.buffers[id].bytes);
    }
    std::partial_sum(change.begin(), change.end(), change.begin());
    peak_ = std::min<std::size_t>(std::ranges::max_element(change) - change.begin(), count - 1);
    for (std::size_t i = 0; i <= peak_; ++i)
      for_each_input(i, [&](std::size_t id) { lives_[id].last_before_peak = i; });
    for (std::size_t id = 0; id < lives_.size(); ++id) {
      if (is_intermediate(id) && lives_[id].made <= peak_ && lives_[id].last > peak_)
        waiting_[lives_[id].made] += listing.buffers[id].bytes;
    }
  }

  // Each of so many stretches makes about as much that waits. Only the first `dropping` drop it.
  Listing listing_for(std::size_t stretches, std::size_t dropping) const {
    const std::size_t total = std::reduce(waiting_.begin(), waiting_.end());
    std::vector<std::size_t> stretch_of(waiting_.size());
    for (std::size_t i = 0, before = 0; i < waiting_.size(); before += waiting_[i++])
      stretch_of[i] = before / (total / stretches + 1);
    // A loop's results may refer to its tape, so it never runs twice.
    std::vector<bool> is_dropped(lives_.size());
    for (std::size_t id = 0; id < lives_.size(); ++id) {
      const auto [made, last, last_before_peak] = lives_[id];
      is_dropped[id] = is_intermediate(id) && made <= peak_ && stretch_of[made] < dropping &&
                       stretch_of[made] == stretch_of[last_before_peak] &&
                       !listing_.calls[made].bound->is_control;
    }
    Listing result = listing_;
    result.calls.resize(peak_ + 1);
    std::vector<std::size_t> copy_of(lives_.size(), none);
    const auto append = [&](std::size_t index, bool is_repeat) {
      Listing::Call call = listing_.calls[index];
      const std::size_t first = result.operands.size();
      for (const std::size_t id : listing_.inputs_of(call))
        result.operands.push_back(id != none && is_dropped[id] ? copy_of[id] : id);
      for (const std::size_t id : listing_.outputs_of(call)) {
        if (is_repeat) copy_of[id] = result.add({Listing::Place::arena, result.buffers[id].bytes});
        result.operands.push_back(is_repeat ? copy_of[id] : id);
      }
      call.first = first;
      result.calls.push_back(call);
    };
    std::vector<bool> is_repeated(peak_ + 1);
    for (std::size_t i = peak_ + 1; i < listing_.calls.size(); ++i) {
      std::vector<std::size_t> needed = {i};
      // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
      for (std::size_t next = 0; next < needed.size(); ++next) {
        for_each_input(needed[next], [&](std::size_t id) {
          if (!is_dropped[id] || is_repeated[lives_[id].made]) return;
          is_repeated[lives_[id].made] = true;
          needed.push_back(lives_[id].made);
        });
      }
      std::ranges::sort(needed);
      for (const std::size_t index : needed) append(index, index != i);
    }
    return result;
  }

 private:
  static constexpr std::size_t none = Listing::none;
  // By the positions of calls.
  struct Life {
    std::size_t made = none, last = 0, last_before_peak = 0;
  };

  bool is_intermediate(std::size_t id) const {
    return lives_[id].made != none && listing_.buffers[id].place == Listing::Place::arena;
  }

  template <class Visit>
  void for_each_input(std::size_t call, const Visit& visit) const {
    for (const std::size_t id : listing_.inputs_of(listing_.calls[call])) {
      if (id != none) visit(id);
    }
  }

  const Listing& listing_;
  std::vector<Life> lives_;
  // By call: the bytes of its results that are read after the peak.
  std::vector<std::size_t> waiting_;
  std::size_t peak_ = 0;
};

}  // namespace

void recompute_to_fit(Listing& listing, std::size_t room) {
  // Nearly always, the buffers would fit even side by side.
  double all = 0;
  for (const Listing::Buffer& buffer : listing.buffers) all += static_cast<double>(buffer.bytes);
  for (const Listing::Call& call : listing.calls)
    all += static_cast<double>(call.bound->scratch_bytes);
  if (2 * all <= static_cast<double>(room)) return;
  const auto arena_for = [](Listing trial) { return place_in_arena(trial); };
  std::size_t least = arena_for(listing);
  if (least <= room || listing.calls.empty()) return;
  std::optional<Listing> best;
  const Recomputer recomputer(listing);
  // The share of the stretches that drop their values decides the time that it costs.
  constexpr std::size_t shares = 8;
  for (std::size_t share = 1; share <= shares && least > room; ++share) {
    for (const std::size_t stretches : {4, 8, 12, 16, 24, 32, 64, 128}) {
      Listing trial = recomputer.listing_for(stretches, stretches * share / shares);
      const std::size_t bytes = arena_for(trial);
      if (bytes >= least) continue;
      least = bytes;
      best = std::move(trial);
    }
  }
  if (best) listing = *std::move(best);
}

}  // namespace pullback
