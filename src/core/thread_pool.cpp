#include "core/thread_pool.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "core/fail.hpp"

namespace pullback {
namespace {

thread_local int thread_limit = 1;

// One step of a busy wait. Now and then it offers the processor to others, since threads may
// outnumber processors.
void relax(unsigned spins) {
  if (spins % 128 == 127) std::this_thread::yield();
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Threads claim tasks by counting down one atomic word. A job ends when its tasks have, so the
// caller never waits for a worker that is asleep or descheduled.
class ThreadPool {
 public:
  static constexpr int limit_shift = 48;
  static constexpr int most_threads = 1024;

  ~ThreadPool() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  void reserve(int threads) {
    const std::scoped_lock lock(mutex_);
    while (std::ssize(workers_) + 1 < threads) {
      workers_.emplace_back(
          [this, index = static_cast<int>(workers_.size()) + 1] { serve(index); });
    }
  }

  // Returns false, having done nothing, if the pool is at another job.
  bool try_run(std::int64_t count, detail::Task task, const void* context, int threads) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    job_ = {task, context, count};
    unfinished_.store(count, std::memory_order_relaxed);
    ticket_ =
        static_cast<std::uint64_t>(threads) << limit_shift | static_cast<std::uint64_t>(count);
    if (sleepers_ > 0) {
      const std::scoped_lock lock(mutex_);
      wake_.notify_all();
    }
    work(0);
    for (unsigned spins = 0; unfinished_.load(std::memory_order_acquire) > 0; ++spins) relax(spins);
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    busy_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  struct Job {
    detail::Task task;
    const void* context;
    std::int64_t count;
  };

  static std::int64_t unclaimed(std::uint64_t ticket) {
    return static_cast<std::int64_t>(ticket & ((std::uint64_t{1} << limit_shift) - 1));
  }

  static bool offers_work(std::uint64_t ticket, int worker) {
    return unclaimed(ticket) > 0 && worker < static_cast<int>(ticket >> limit_shift);
  }

  void work(int worker) {
    for (std::uint64_t ticket = ticket_; offers_work(ticket, worker);) {
      if (!ticket_.compare_exchange_weak(ticket, ticket - 1)) continue;
      // The job cannot end or change while this task is unfinished.
      const std::int64_t task = job_.count - unclaimed(ticket);
      try {
        job_.task(job_.context, task, worker);
      } catch (...) {
        record_failure(task);
      }
      unfinished_.fetch_sub(1, std::memory_order_release);
      ticket = ticket_;
    }
  }

  // The earliest task's error wins, as it would on one thread.
  void record_failure(std::int64_t task) {
    const std::scoped_lock lock(mutex_);
    if (failure_ && failed_task_ < task) return;
    failure_ = std::current_exception();
    failed_task_ = task;
  }

  // Spins for about as long as the gaps inside a run last.
  bool spin_for_work(int worker) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    for (unsigned spins = 0; !offers_work(ticket_, worker); ++spins) {
      if (spins % 64 == 63 && std::chrono::steady_clock::now() > deadline) return false;
      relax(spins);
    }
    return true;
  }

  void serve(int worker) {
    for (;; work(worker)) {
      if (spin_for_work(worker)) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, [&] { return stopping_ || offers_work(ticket_, worker); });
      --sleepers_;
      if (stopping_) return;
    }
  }

  // The job's thread limit, above its number of unclaimed tasks.
  std::atomic<std::uint64_t> ticket_ = 0;
  std::atomic<std::int64_t> unfinished_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> busy_ = false;
  Job job_{};

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
  std::exception_ptr failure_;
  std::int64_t failed_task_ = 0;
  bool stopping_ = false;
};

ThreadPool& thread_pool() {
  static ThreadPool pool;
  return pool;
}

}  // namespace

int available_threads() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void reserve_threads(int threads) {
  if (threads < 1 || threads > ThreadPool::most_threads) {
    fail("cannot run on {} threads. Use 1 to {}.", threads, ThreadPool::most_threads);
  }
  thread_pool().reserve(threads);
}

ThreadLimit::ThreadLimit(int threads) : outer_(std::exchange(thread_limit, threads)) {}

ThreadLimit::~ThreadLimit() { thread_limit = outer_; }

void detail::run_tasks(std::int64_t count, Task task, const void* context) {
  const int threads = thread_limit;
  const ThreadLimit nested(1);
  if (count > 1 && threads > 1 && thread_pool().try_run(count, task, context, threads)) return;
  for (std::int64_t i = 0; i < count; ++i) task(context, i, 0);
}

}  // namespace pullback
