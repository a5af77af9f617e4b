#include "runtime/registers/tape.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "lowering/loops/tape_budget.hpp"

namespace pullback {
namespace {

// Stretches this short stay in the cache, and their checkpoints cost no time to speak of.
constexpr std::size_t short_stretch_bytes = 64 << 10;

}  // namespace

Tape::Tape(const Layout& layout) : layout_(layout) {
  const auto record = static_cast<double>(layout.record_bytes);
  const auto limit = static_cast<double>(layout.limit);
  const double few =
      std::ceil(static_cast<double>(std::min(short_stretch_bytes, tape_budget())) / record);
  if (!layout.is_exact) {
    resize(static_cast<std::int64_t>(std::min(few, limit)));
    return;
  }
  // n / k states and k records take the least memory where they take the same.
  const double balanced =
      std::max(few, std::ceil(std::sqrt(limit * static_cast<double>(layout.state_bytes) / record)));
  layout_.may_checkpoint = layout.may_checkpoint && balanced < limit &&
                           limit * record > static_cast<double>(tape_budget());
  resize(layout_.may_checkpoint ? static_cast<std::int64_t>(balanced) : layout.limit);
  const std::int64_t stretches = layout_.may_checkpoint ? (layout.limit - 1) / capacity_ + 1 : 0;
  firsts_.reserve(stretches + 1);
  while (std::ssize(states_) < stretches) states_.push_back(allocate_aligned(layout.state_bytes));
}

void Tape::resize(std::int64_t capacity) {
  capacity = std::max<std::int64_t>(capacity, 1);
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(capacity, layout_.record_bytes, &bytes) || bytes > PTRDIFF_MAX)
    fail("its tape is too large to address.");
  std::shared_ptr<std::byte> larger = allocate_aligned(bytes);
  if (capacity_ > 0) std::memcpy(larger.get(), records_.get(), capacity_ * layout_.record_bytes);
  records_ = std::move(larger);
  capacity_ = capacity;
}

// With the trips unknown, records may take as much as the states so far. Stretch j then has about j
// trips, and n trips have about the root of 2 n stretches.
bool Tape::grow() {
  if (layout_.is_exact) return false;
  std::int64_t wanted = std::min(2 * capacity_, layout_.limit);
  if (layout_.may_checkpoint) {
    const std::size_t allowed = std::max(tape_budget(), firsts_.size() * layout_.state_bytes);
    wanted = std::min(wanted, static_cast<std::int64_t>(allowed / layout_.record_bytes));
    if (wanted <= capacity_ + capacity_ / 4) return false;
  }
  resize(wanted);
  return true;
}

Tape::Stretch Tape::stretch(std::int64_t end, bool has_state) const {
  const std::int64_t first = firsts_[present_];
  return {first, end,
          reinterpret_cast<std::uintptr_t>(records_.get()) - first * layout_.record_bytes,
          has_state ? 1 : 0, has_state ? states_[present_].get() : nullptr};
}

Tape::Stretch Tape::room_from(std::int64_t trip) {
  if (trip == 0) firsts_.clear();
  const bool begins = trip == 0 || !grow();
  if (begins) firsts_.push_back(trip);
  present_ = firsts_.size() - 1;
  const bool has_state = begins && layout_.may_checkpoint;
  if (has_state && states_.size() < firsts_.size())
    states_.push_back(allocate_aligned(layout_.state_bytes));
  return stretch(firsts_.back() + std::min(capacity_, layout_.limit - firsts_.back()), has_state);
}

Tape::Stretch Tape::stretch_before(std::int64_t end) {
  const std::size_t wanted = std::ranges::lower_bound(firsts_, end) - firsts_.begin() - 1;
  const bool is_gone = wanted != present_;
  present_ = wanted;
  return stretch(end, is_gone);
}

std::size_t Tape::bytes() const {
  return capacity_ * layout_.record_bytes + states_.size() * layout_.state_bytes;
}

}  // namespace pullback
