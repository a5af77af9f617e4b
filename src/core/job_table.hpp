// One caller's parallel loop, at which workers take seats.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>

#include "pullback/kernel.hpp"

namespace pullback {

/// One step of a busy wait. Now and then it offers the processor to others, since threads may
/// outnumber processors.
void relax(unsigned spins);

/// Each seat has an equal share of the tasks, so that its thread works on the same part of each
/// tensor, which its own cache holds. One that has finished takes tasks from the ends of the
/// others' shares. A job ends when its tasks have, so the caller, who has seat 0, never waits for a
/// worker that is asleep.
class JobTable {
 public:
  static constexpr int most_seats = 1024;
  static constexpr std::int64_t most_tasks = (1 << 26) - 1;

  /// The caller's three steps. The last gives the error of the earliest task that failed, as one
  /// thread would, and leaves the table to others.
  bool try_take();
  void lay(std::int64_t count, detail::Task task, const void* context, int seats);
  std::exception_ptr finish();

  /// Does tasks if there are any and a seat is free, which is that of the worker's number if it
  /// can be.
  void help(int worker);

 private:
  /// The unclaimed tasks of a seat. The job's number of seats comes along, since a worker that is
  /// late for one job may meet the shares of the next.
  struct Share {
    std::uint64_t begin : 26, end : 26, seats : 12;
  };
  struct alignas(128) Seat {
    std::atomic<Share> share = Share{};
    std::atomic<bool> is_taken = false;
  };

  std::optional<std::int64_t> claim(int owner, int seat);
  void work(int seat, int seats);
  void record_failure(std::int64_t task);

  /// 0 while there is no job.
  alignas(128) std::atomic<int> seat_count_ = 0;
  detail::Task task_ = nullptr;
  const void* context_ = nullptr;
  alignas(128) std::atomic<std::int64_t> unfinished_ = 0;
  alignas(128) std::atomic<bool> is_taken_ = false;
  std::array<Seat, most_seats> seats_;

  std::mutex mutex_;
  std::exception_ptr failure_;
  std::int64_t failed_task_ = 0;
};

}  // namespace pullback
