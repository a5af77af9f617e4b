#include "core/job_table.hpp"

#include <thread>
#include <utility>

namespace pullback {

void relax(unsigned spins) {
  if (spins % 128 == 127) std::this_thread::yield();
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

bool JobTable::try_take() {
  return !is_taken_.load(std::memory_order_relaxed) &&
         !is_taken_.exchange(true, std::memory_order_acquire);
}

void JobTable::lay(std::int64_t count, detail::Task task, const void* context, int seats) {
  task_ = task;
  context_ = context;
  unfinished_.store(count, std::memory_order_relaxed);
  for (int i = 0; i < seats; ++i) {
    const Share share{static_cast<std::uint64_t>(count * i / seats) & most_tasks,
                      static_cast<std::uint64_t>(count * (i + 1) / seats) & most_tasks,
                      static_cast<std::uint64_t>(seats) & (4 * most_seats - 1)};
    seats_[i].share.store(share, std::memory_order_release);
  }
  seat_count_.store(seats, std::memory_order_release);
}

std::exception_ptr JobTable::finish() {
  work(0, seat_count_.load(std::memory_order_relaxed));
  for (unsigned spins = 0; unfinished_.load(std::memory_order_acquire) > 0; ++spins) relax(spins);
  std::exception_ptr failure = std::exchange(failure_, nullptr);
  seat_count_.store(0, std::memory_order_relaxed);
  is_taken_.store(false, std::memory_order_release);
  return failure;
}

void JobTable::help(int worker) {
  const int seats = seat_count_.load(std::memory_order_acquire);
  for (int i = 0; i + 1 < seats; ++i) {
    const int seat = 1 + (worker - 1 + i) % (seats - 1);
    if (seats_[seat].is_taken.exchange(true, std::memory_order_acquire)) continue;
    work(seat, seats);
    seats_[seat].is_taken.store(false, std::memory_order_release);
    return;
  }
}

std::optional<std::int64_t> JobTable::claim(int owner, int seat) {
  std::atomic<Share>& word = seats_[owner].share;
  for (Share share = word.load(std::memory_order_relaxed);
       share.begin < share.end && seat < share.seats;) {
    Share rest = share;
    const auto task = static_cast<std::int64_t>(owner == seat ? rest.begin++ : --rest.end);
    if (word.compare_exchange_weak(share, rest, std::memory_order_acquire)) return task;
  }
  return {};
}

void JobTable::work(int seat, int seats) {
  // The job cannot end or change until the tasks that were done here are counted.
  std::int64_t done = 0;
  for (int i = 0; i < seats; ++i) {
    for (; const std::optional<std::int64_t> task = claim((seat + i) % seats, seat); ++done) {
      try {
        task_(context_, *task, seat);
      } catch (...) {
        record_failure(*task);
      }
    }
  }
  if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
}

void JobTable::record_failure(std::int64_t task) {
  const std::scoped_lock lock(mutex_);
  if (failure_ && failed_task_ < task) return;
  failure_ = std::current_exception();
  failed_task_ = task;
}

}  // namespace pullback
