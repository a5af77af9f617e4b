// What the trips of a loop leave for the way back. A tape holds the records of one stretch of
// trips, and the state at the start of each stretch, from which its records can be computed again.
// While all records fit the budget there is one stretch. Beyond it, memory grows as the root of the
// trips.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace pullback {

class Tape {
 public:
  struct Layout {
    std::size_t record_bytes, state_bytes;
    /// The most trips, and whether every run takes that many.
    std::int64_t limit;
    bool is_exact;
    bool may_checkpoint;
  };

  /// Trips whose records have room. A register program reads it.
  struct Stretch {
    std::int64_t first, end;
    /// The record of trip t is at this address plus t records.
    std::uintptr_t origin;
    /// 1 if the state before trip `first` is to be stored at `state`, or is to be replayed from it.
    std::int64_t has_state;
    std::byte* state;
  };

  explicit Tape(const Layout& layout);

  /// On the way out: room from this trip on. Trip 0 begins a run.
  Stretch room_from(std::int64_t trip);
  /// On the way back: the stretch up to this trip. Without a state, its records are there.
  Stretch stretch_before(std::int64_t end);

  /// How many the last run took.
  std::int64_t trips = 0;

  std::size_t bytes() const;

 private:
  bool grow();
  void resize(std::int64_t capacity);
  Stretch stretch(std::int64_t end, bool has_state) const;

  Layout layout_;
  std::shared_ptr<std::byte> records_;
  std::int64_t capacity_ = 0;
  /// By stretch. States outlast a run, for the next to use.
  std::vector<std::int64_t> firsts_;
  std::vector<std::shared_ptr<std::byte>> states_;
  /// The stretch whose records are there.
  std::size_t present_ = 0;
};

}  // namespace pullback
