#include "core/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "core/cgroup.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"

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

// Spins for about as long as the gaps inside a run last.
template <class Condition>
bool spin_until(const Condition& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  for (unsigned spins = 0; !holds(); ++spins) {
    if (spins % 64 == 63 && std::chrono::steady_clock::now() > deadline) return false;
    relax(spins);
  }
  return true;
}

// Threads that start while it lives never take a signal that was sent to the host. Those that a
// faulty instruction raises stay deliverable, and so does a profiler's.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF})
      sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &outer_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &outer_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t outer_;
};

// Each thread has an equal share of a job's tasks, so that it works on the same part of each
// tensor, which its own cache holds. One that has finished takes tasks from the ends of the others'
// shares. A job ends when its tasks have, so the caller never waits for a worker that is asleep.
class ThreadPool {
 public:
  static constexpr int most_threads = 1024;
  static constexpr std::int64_t most_tasks = (1 << 26) - 1;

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
      const SignalsBlocked blocked;
      workers_.emplace_back(
          [this, index = static_cast<int>(workers_.size()) + 1] { serve(index); });
    }
  }

  // Returns false, having done nothing, if the pool is at another job.
  bool try_run(std::int64_t count, detail::Task task, const void* context, int threads) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    job_ = {task, context};
    unfinished_.store(count, std::memory_order_relaxed);
    threads = static_cast<int>(std::min<std::int64_t>(threads, count));
    for (int i = 0; i < threads; ++i) {
      const Share share{static_cast<std::uint64_t>(count * i / threads) & most_tasks,
                        static_cast<std::uint64_t>(count * (i + 1) / threads) & most_tasks,
                        static_cast<std::uint64_t>(threads) & thread_mask};
      shares_[i].share.store(share, std::memory_order_release);
    }
    ticket_ = (ticket_.load(std::memory_order_relaxed) | thread_mask) + 1 + threads;
    if (sleepers_ > 0) {
      const std::scoped_lock lock(mutex_);
      wake_.notify_all();
    }
    work(0, threads);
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
  };
  static constexpr std::uint64_t thread_mask = (1 << 12) - 1;
  // The unclaimed tasks of a share. The job's thread count comes along, since a worker that is late
  // for one job may meet the shares of the next.
  struct Share {
    std::uint64_t begin : 26, end : 26, threads : 12;
  };
  struct alignas(128) PaddedShare {
    std::atomic<Share> share = Share{};
  };

  static int threads_of(std::uint64_t ticket) { return static_cast<int>(ticket & thread_mask); }

  std::optional<std::int64_t> claim(int owner, int worker) {
    std::atomic<Share>& word = shares_[owner].share;
    for (Share share = word.load(std::memory_order_relaxed);
         share.begin < share.end && worker < share.threads;) {
      Share rest = share;
      const auto task = static_cast<std::int64_t>(owner == worker ? rest.begin++ : --rest.end);
      if (word.compare_exchange_weak(share, rest, std::memory_order_acquire)) return task;
    }
    return {};
  }

  void work(int worker, int threads) {
    // The job cannot end or change until the tasks that were done here are counted.
    std::int64_t done = 0;
    for (int i = 0; i < threads; ++i) {
      for (; const std::optional<std::int64_t> task = claim((worker + i) % threads, worker);
           ++done) {
        try {
          job_.task(job_.context, *task, worker);
        } catch (...) {
          record_failure(*task);
        }
      }
    }
    if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
  }

  // The earliest task's error wins, as it would on one thread.
  void record_failure(std::int64_t task) {
    const std::scoped_lock lock(mutex_);
    if (failure_ && failed_task_ < task) return;
    failure_ = std::current_exception();
    failed_task_ = task;
  }

  void serve(int worker) {
    const DefaultFloatMode float_mode;
    std::uint64_t served = 0;
    const auto has_work = [&] {
      const std::uint64_t ticket = ticket_;
      if (ticket == served || worker >= threads_of(ticket)) return false;
      served = ticket;
      return true;
    };
    for (;; work(worker, threads_of(served))) {
      if (spin_until(has_work)) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, [&] { return stopping_ || has_work(); });
      --sleepers_;
      if (stopping_) return;
    }
  }

  // The job's serial number, above its thread count.
  alignas(128) std::atomic<std::uint64_t> ticket_ = 0;
  Job job_{};
  alignas(128) std::atomic<std::int64_t> unfinished_ = 0;
  alignas(128) std::atomic<int> sleepers_ = 0;
  std::atomic<bool> busy_ = false;
  std::array<PaddedShare, most_threads> shares_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
  std::exception_ptr failure_;
  std::int64_t failed_task_ = 0;
  bool stopping_ = false;
};

ThreadPool& thread_pool() {
  static ThreadPool pool;
  // The child of a fork has none of the workers, so it must neither wake nor join them.
  [[maybe_unused]] static const int renewal =
      pthread_atfork(nullptr, nullptr, [] { std::construct_at(&pool); });
  return pool;
}

int allowed_processors() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int available_threads() {
  const int processors = std::min(allowed_processors(), ThreadPool::most_threads);
  return static_cast<int>(
      std::min<std::int64_t>(processors, cgroup_quota().processors.value_or(processors)));
}

void reserve_threads(int threads) {
  if (threads < 1 || threads > ThreadPool::most_threads) {
    fail("cannot run on {} threads. Use 1 to {}.", threads, ThreadPool::most_threads);
  }
  try {
    thread_pool().reserve(threads);
  } catch (const std::system_error& error) {
    throw LimitError(Limit::system,
                     fmt::format("cannot start {} threads: {}. Use fewer.", threads, error.what()));
  }
}

ThreadLimit::ThreadLimit(int threads) : outer_(std::exchange(thread_limit, threads)) {}

ThreadLimit::~ThreadLimit() { thread_limit = outer_; }

void detail::run_tasks(std::int64_t count, Task task, const void* context) {
  const int threads = thread_limit;
  const ThreadLimit nested(1);
  const bool is_shared = count > 1 && count <= ThreadPool::most_tasks && threads > 1;
  if (is_shared && thread_pool().try_run(count, task, context, threads)) return;
  for (std::int64_t i = 0; i < count; ++i) task(context, i, 0);
}

}  // namespace pullback
