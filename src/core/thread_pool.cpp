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
#include "core/job_table.hpp"

namespace pullback {
namespace {

thread_local int thread_limit = 1;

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

// Each caller brings its job to a table. The first n workers serve them, where n is how many seats
// the present jobs have for workers, so a lone caller always gets the same ones.
class ThreadPool {
 public:
  static constexpr int most_threads = JobTable::most_seats;

  ~ThreadPool() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    for (int i = 1; i <= worker_count_; ++i) sleepers_[i].wake.notify_one();
    for (std::thread& worker : workers_) worker.join();
  }

  // Interpreters may run at once, so each adds workers while there are processors for them.
  void reserve(int threads) {
    const std::scoped_lock lock(mutex_);
    if (processors_ == 0) processors_ = available_threads();
    const int wanted =
        std::max(threads - 1, std::min(worker_count_ + threads - 1, processors_ - 1));
    while (worker_count_ < wanted) {
      const SignalsBlocked blocked;
      workers_.emplace_back([this, index = worker_count_ + 1] { serve(index); });
      ++worker_count_;
    }
  }

  // Returns false, having done nothing, if all tables are taken.
  bool try_run(std::int64_t count, detail::Task task, const void* context, int threads) {
    const auto table = std::ranges::find_if(tables_, &JobTable::try_take);
    if (table == tables_.end()) return false;
    threads = static_cast<int>(std::min<std::int64_t>(threads, count));
    table->lay(count, task, context, threads);
    const auto seats = static_cast<std::uint64_t>(threads - 1);
    wake(demand_of(news_.fetch_add(one_job + seats)) + threads - 1);
    const std::exception_ptr failure = table->finish();
    news_.fetch_sub(seats);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  struct Sleeper {
    std::atomic<bool> is_asleep = false;
    std::condition_variable wake;
  };
  static constexpr std::uint64_t one_job = 1 << 16;

  static int demand_of(std::uint64_t news) { return static_cast<int>(news % one_job); }

  void wake(int demand) {
    for (int worker = std::min<int>(demand, worker_count_); worker > 0; --worker) {
      if (!sleepers_[worker].is_asleep) continue;
      const std::scoped_lock lock(mutex_);
      sleepers_[worker].wake.notify_one();
    }
  }

  void serve(int worker) {
    const DefaultFloatMode float_mode;
    std::uint64_t jobs_seen = 0;
    const auto has_work = [&] {
      const std::uint64_t news = news_;
      return worker <= demand_of(news) &&
             std::exchange(jobs_seen, news / one_job) != news / one_job;
    };
    while (true) {
      if (!spin_until(has_work)) {
        std::unique_lock lock(mutex_);
        sleepers_[worker].is_asleep = true;
        sleepers_[worker].wake.wait(lock, [&] { return stopping_ || has_work(); });
        sleepers_[worker].is_asleep = false;
        if (stopping_) return;
      }
      for (JobTable& table : tables_) table.help(worker);
    }
  }

  // How many jobs there have been, above the seats that the present ones have for workers.
  alignas(128) std::atomic<std::uint64_t> news_ = 0;
  std::array<JobTable, 16> tables_;
  std::array<Sleeper, most_threads> sleepers_;
  std::atomic<int> worker_count_ = 0;

  std::mutex mutex_;
  std::vector<std::thread> workers_;
  int processors_ = 0;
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
  const bool is_shared = count > 1 && count <= JobTable::most_tasks && threads > 1;
  if (is_shared && thread_pool().try_run(count, task, context, threads)) return;
  for (std::int64_t i = 0; i < count; ++i) task(context, i, 0);
}

}  // namespace pullback
